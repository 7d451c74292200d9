// Package health decides whether files arrive when they are expected, and whether edge
// hosts are alive. `status`, the agent's metrics and log, and the sweep all ask Judge. It
// owns the key expect and the heartbeat. It may import bucket, ledger and the leaf packages.
package health

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"github.com/snapship/snapship/internal/ledger"
	"github.com/snapship/snapship/internal/option"
	"github.com/snapship/snapship/internal/zone"
)

// Expectation says how often something must arrive from a source. The zero value expects nothing.
type Expectation struct {
	// Every is the longest time between two arrivals.
	Every time.Duration `json:"every,omitzero"`
	// By is a cron schedule of deadlines, on the clock of Timezone, or else of UTC.
	By       string `json:"by,omitzero"`
	Timezone string `json:"timezone,omitzero"`
	// MinRecords is how many records a file needs in order to count.
	MinRecords int `json:"minRecords,omitzero"`
}

// Read is the option.Reader of the key expect.
func (e *Expectation) Read(n option.Node) error {
	members, err := option.Keys{
		"every":      option.Duration(&e.Every, time.Second),
		"by":         option.Text(&e.By),
		"timezone":   option.Text(&e.Timezone),
		"minRecords": option.Integer(&e.MinRecords, 0, math.MaxInt32),
	}.ReadMembers(n)
	switch {
	case err != nil:
		return err
	case (e.Every == 0) == (e.By == ""):
		return n.Errorf(`needs either every, such as 24h, or by, such as "0 6 * * MON-FRI"`)
	case e.Every != 0:
		return members.Refuse("belongs with by; every is a length of time, which is the same in all zones", "timezone")
	}
	_, err = e.schedule()
	return n.Blame(err, members)
}

// deadline returns the time by which the next arrival is due. It is zero if nothing is
// expected, or if the clock has not started.
func (e Expectation) deadline(h ledger.History) time.Time {
	last := h.Last(int64(e.MinRecords))
	start := cmp.Or(last, h.Since)
	switch {
	case start.IsZero() || e.Every == 0 && e.By == "":
		return time.Time{}
	case e.Every != 0:
		return start.Add(e.Every)
	}
	deadlines, err := e.schedule()
	if err != nil { // it was checked when it was read, so this only guards against a panic
		return start
	}
	if !last.IsZero() {
		start = deadlines.after(last.Add(-time.Nanosecond)) // the deadline that it met
	}
	return deadlines.after(start)
}

// schedule is a series of deadlines.
type schedule struct {
	// clock gives readings of a clock in the zone, held as UTC.
	clock cron.Schedule
	zone  *time.Location
}

func (e Expectation) schedule() (schedule, error) {
	if strings.Contains(e.By, "TZ=") {
		return schedule{}, errors.New("by takes no zone: set timezone beside it")
	}
	// As in crontab, a day is taken if it matches the day of the month or that of the week.
	clock, err := cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.DowOrDom).Parse(e.By)
	if err != nil {
		return schedule{}, fmt.Errorf(`by needs the five fields of a crontab line (minute, hour, day, month, weekday), such as "0 6 * * MON-FRI": %w`, err)
	}
	if clock.Next(time.Now().UTC()).IsZero() {
		return schedule{}, fmt.Errorf("by %q names a day that never comes", e.By)
	}
	location, err := zone.Load(cmp.Or(e.Timezone, "UTC"))
	return schedule{clock, location}, err
}

// after returns the first deadline after t. Each reading of the clock is one deadline. As
// daylight saving ends, it is the second time that the clock shows it. As daylight saving
// starts, a skipped reading falls due as much later as the clock jumps.
func (s schedule) after(t time.Time) time.Time {
	const longestJump = 2 * time.Hour
	for wall := s.clock.Next(zone.Wall(t, s.zone).Add(-longestJump)); !wall.IsZero(); wall = s.clock.Next(wall) {
		deadline, later := zone.Readings(wall, s.zone)
		if zone.Wall(later, s.zone).Equal(wall) {
			deadline = later
		}
		if deadline.After(t) {
			return deadline
		}
	}
	return time.Time{}
}
