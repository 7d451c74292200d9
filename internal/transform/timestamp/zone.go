package timestamp

import (
	"errors"
	"fmt"
	"time"
	_ "time/tzdata" // Windows and the Lambda runtime may have no zone files
)

// These come with a time, which is then the likeliest one.
var (
	errRepeatedTime = errors.New("this time of day occurs twice as daylight saving ends; the first was taken")
	errSkippedTime  = errors.New("this time of day is skipped as daylight saving starts; it was read with the earlier offset")
)

var errNoZone = errors.New("the record's time states no zone; set the source's timezone")

// loadZone returns nil for an empty name.
func loadZone(name string) (*time.Location, error) {
	if name == "" {
		return nil, nil
	}
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(name, offset), nil
	}
	zone, err := time.LoadLocation(name)
	// The machine's own zone would give one file different times on the edge and in the cloud.
	if err != nil || name == "Local" || name == "localtime" {
		return nil, fmt.Errorf("timezone %q is unknown: use a name such as Europe/Berlin or UTC, or an offset such as +02:00", name)
	}
	return zone, nil
}

// readings returns the instants at which a clock in zone would show wall, held as UTC, by
// the offsets of the day before and of the day after. time.Date leaves that choice open.
func readings(wall time.Time, zone *time.Location) (before, after time.Time) {
	const day = 24 * time.Hour
	return wall.Add(-offsetAt(wall.Add(-day), zone)), wall.Add(-offsetAt(wall.Add(day), zone))
}

func offsetAt(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// place returns the instant at which a clock in zone shows wall.
func place(wall time.Time, zone *time.Location) (time.Time, error) {
	if zone == nil {
		return time.Time{}, errNoZone
	}
	before, after := readings(wall, zone)
	if before.Equal(after) {
		return before, nil
	}
	shows := func(t time.Time) bool { return wall.Sub(t) == offsetAt(t, zone) }
	switch {
	case shows(before) && shows(after):
		return before, errRepeatedTime
	case shows(before):
		return before, nil
	case shows(after):
		return after, nil
	}
	return before, errSkippedTime
}

var errZoneName = errors.New("the record's zone abbreviation is not one of the source's timezone")

// placeNamed is place for a time with an abbreviation. As CST or IST mean several
// zones, only UTC, GMT and the abbreviations of zone itself are taken.
func placeNamed(wall time.Time, abbreviation string, zone *time.Location) (time.Time, error) {
	if abbreviation == "UTC" || abbreviation == "GMT" {
		return wall, nil
	}
	if zone == nil {
		return time.Time{}, errNoZone
	}
	before, after := readings(wall, zone)
	for _, t := range []time.Time{before, after} {
		if name, _ := t.In(zone).Zone(); name == abbreviation && wall.Sub(t) == offsetAt(t, zone) {
			return t, nil
		}
	}
	return time.Time{}, errZoneName
}
