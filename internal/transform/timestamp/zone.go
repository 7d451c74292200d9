package timestamp

import (
	"errors"
	"time"

	"github.com/snapship/snapship/internal/zone"
)

// These come with a time, which is then the likeliest one.
var (
	errRepeatedTime = errors.New("this time of day occurs twice as daylight saving ends; the first was taken")
	errSkippedTime  = errors.New("this time of day is skipped as daylight saving starts; it was read with the earlier offset")
)

var errNoZone = errors.New("the record's time states no zone; set the source's timezone")

// place returns the instant at which a clock in location shows wall.
func place(wall time.Time, location *time.Location) (time.Time, error) {
	if location == nil {
		return time.Time{}, errNoZone
	}
	before, after := zone.Readings(wall, location)
	if before.Equal(after) {
		return before, nil
	}
	shows := func(t time.Time) bool { return zone.Wall(t, location).Equal(wall) }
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
// zones, only UTC, GMT and the abbreviations of location itself are taken.
func placeNamed(wall time.Time, abbreviation string, location *time.Location) (time.Time, error) {
	if abbreviation == "UTC" || abbreviation == "GMT" {
		return wall, nil
	}
	if location == nil {
		return time.Time{}, errNoZone
	}
	before, after := zone.Readings(wall, location)
	for _, t := range []time.Time{before, after} {
		if name, _ := t.In(location).Zone(); name == abbreviation && zone.Wall(t, location).Equal(wall) {
			return t, nil
		}
	}
	return time.Time{}, errZoneName
}
