// Package zone owns time zones: which names a config may give, and what a clock's reading
// means when daylight saving starts or ends. It imports no other package of snapship.
package zone

import (
	"fmt"
	"time"
	_ "time/tzdata" // Windows and the Lambda runtime may have no zone files
)

// Load returns the zone with a name or an offset. It returns nil for an empty name.
func Load(name string) (*time.Location, error) {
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

// Readings returns the instants at which a clock in zone would show wall, held as UTC, by
// the offsets of the day before and of the day after. time.Date leaves that choice open.
func Readings(wall time.Time, zone *time.Location) (before, after time.Time) {
	const day = 24 * time.Hour
	return wall.Add(-offsetAt(wall.Add(-day), zone)), wall.Add(-offsetAt(wall.Add(day), zone))
}

// Wall returns what a clock in zone shows at t, held as UTC.
func Wall(t time.Time, zone *time.Location) time.Time { return t.UTC().Add(offsetAt(t, zone)) }

func offsetAt(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}
