package task

import (
	"strings"
	"time"
	_ "time/tzdata" // a node without zone files must still fire every schedule

	cron "github.com/netresearch/go-cron"

	"github.com/larkpal/larkpal/hub/run"
)

// firingsChecked is enough to meet every gap of a day, in a line that fires each minute.
const firingsChecked = 24*60 + 1

var cronParser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom)

// Timing is when a schedule fires: by a cron line in a time zone, or once.
type Timing struct {
	Cron string    `json:"cron,omitempty"`
	Zone string    `json:"zone,omitempty"` // an IANA name; empty is UTC
	At   time.Time `json:"at,omitzero"`
}

// Next returns the first firing after a moment, or the zero time if there is none.
//
// A cron line names times on the zone's clocks. One that they skip comes at the
// moment they jump, and one that they show twice comes only the first time.
func (t Timing) Next(after time.Time) (time.Time, error) {
	if t.Cron == "" {
		if t.At.After(after) {
			return t.At.UTC(), nil
		}
		return time.Time{}, nil
	}
	line, zone, err := t.parse()
	if err != nil {
		return time.Time{}, err
	}
	if _, byClock := line.(*cron.SpecSchedule); !byClock {
		return line.Next(after).UTC(), nil
	}
	// The library is given readings of the clocks, as UTC, so that it meets no jump.
	for reading := after.UTC().Add(offset(after, zone)); ; {
		if reading = line.Next(reading); reading.IsZero() {
			return time.Time{}, nil
		}
		if next := firstShowing(reading, zone); next.After(after) {
			return next, nil
		}
	}
}

// firstShowing returns when a zone's clocks first reach a reading.
func firstShowing(reading time.Time, zone *time.Location) time.Time {
	const day = 24 * time.Hour
	earlier, later := offset(reading.Add(-day), zone), offset(reading.Add(day), zone)
	for _, ahead := range []time.Duration{earlier, later} {
		if moment := reading.Add(-ahead); offset(moment, zone) == ahead {
			return moment
		}
	}
	jump, _ := reading.Add(-earlier).In(zone).ZoneBounds()
	return jump.UTC()
}

func offset(moment time.Time, zone *time.Location) time.Duration {
	_, seconds := moment.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

func (t Timing) parse() (cron.Schedule, *time.Location, error) {
	zone, err := t.zone()
	if err != nil {
		return nil, nil, err
	}
	if err := run.CheckName("the cron line", t.Cron); err != nil {
		return nil, nil, err
	}
	if strings.Contains(t.Cron, "TZ=") {
		return nil, nil, invalid("the time zone goes in timezone, not in the cron line").At("cron", t.Cron)
	}
	line, err := cronParser.Parse("TZ=UTC " + t.Cron)
	if err != nil {
		return nil, nil, invalid("the cron line cannot be read: %v", err).At("cron", t.Cron)
	}
	return line, zone, nil
}

func (t Timing) zone() (*time.Location, error) {
	zone, err := time.LoadLocation(t.Zone)
	if err != nil || zone == time.Local { // which differs from node to node
		return nil, invalid("the time zone must be an IANA name such as Asia/Shanghai").At("timezone", t.Zone)
	}
	return zone, nil
}

// check refuses a timing that cannot be read, that would never fire, or that fires more often than minGap.
func (t Timing) check(now time.Time, minGap time.Duration) error {
	if (t.Cron == "") == t.At.IsZero() {
		return invalid("give either cron or runAt")
	}
	if t.Cron == "" {
		if !t.At.After(now) || t.At.UTC().Year() > 9999 { // the last that JSON can state
			return invalid("runAt must be in the future").At("runAt", nil)
		}
		_, err := t.zone()
		return err
	}
	line, _, err := t.parse()
	if err != nil {
		return err
	}
	last, horizon := line.Next(now.UTC()), now.AddDate(5, 0, 0)
	if last.IsZero() {
		return invalid("the cron line names no time in the next five years").At("cron", t.Cron)
	}
	for range firingsChecked {
		next := line.Next(last)
		if next.IsZero() || next.After(horizon) {
			break
		}
		if next.Sub(last) < minGap {
			return invalid("the cron line fires more often than every %s", minGap).At("cron", t.Cron)
		}
		last = next
	}
	return nil
}

func (t Timing) equal(other Timing) bool {
	return t.Cron == other.Cron && t.Zone == other.Zone && t.At.Equal(other.At)
}
