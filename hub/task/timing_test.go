package task_test

import (
	"strings"
	"testing"
	"time"

	"github.com/larkpal/larkpal/hub/task"
)

func TestFirings(t *testing.T) {
	const layout = "2006-01-02T15:04Z07:00"
	for name, c := range map[string]struct{ cron, zone, after, want string }{
		"the hour stays as the offset changes": {"0 9 * * *", "Europe/Berlin", "2026-03-28T00:00Z", "2026-03-28T09:00+01:00 2026-03-29T09:00+02:00"},
		"a skipped time, west":                 {"30 2 * * *", "America/New_York", "2026-03-07T12:00Z", "2026-03-08T03:00-04:00 2026-03-09T02:30-04:00"},
		"a skipped time, east":                 {"30 2 * * *", "Europe/Berlin", "2026-03-28T12:00Z", "2026-03-29T03:00+02:00 2026-03-30T02:30+02:00"},
		"skipped times make one":               {"*/20 * * * *", "America/New_York", "2026-03-08T01:30-05:00", "2026-03-08T01:40-05:00 2026-03-08T03:00-04:00 2026-03-08T03:20-04:00"},
		"a skipped midnight":                   {"@daily", "America/Santiago", "2026-09-05T12:00Z", "2026-09-06T01:00-03:00 2026-09-07T00:00-03:00"},
		"a skipped half hour":                  {"15 2 * * *", "Australia/Lord_Howe", "2026-10-03T00:00Z", "2026-10-04T02:30+11:00 2026-10-05T02:15+11:00"},
		"a repeated time, west":                {"30 1 * * *", "America/New_York", "2026-10-31T12:00Z", "2026-11-01T01:30-04:00 2026-11-02T01:30-05:00"},
		"a repeated time, east":                {"30 2 * * *", "Europe/Berlin", "2026-10-24T12:00Z", "2026-10-25T02:30+02:00 2026-10-26T02:30+01:00"},
		"from within the repeat":               {"30 1 * * *", "America/New_York", "2026-11-01T01:10-05:00", "2026-11-02T01:30-05:00"},
		"an interval ignores the clocks":       {"@every 1h", "America/New_York", "2026-11-01T00:30-04:00", "2026-11-01T01:30-04:00 2026-11-01T01:30-05:00"},
		"either kind of day":                   {"0 0 13 * FRI", "", "2026-01-08T00:00Z", "2026-01-09T00:00Z 2026-01-13T00:00Z"},
		"the zone's weekday":                   {"0 7 * * MON", "Asia/Shanghai", "2026-01-04T22:00Z", "2026-01-05T07:00+08:00"},
		"a leap day":                           {"0 0 29 2 *", "", "2026-01-01T00:00Z", "2028-02-29T00:00Z 2032-02-29T00:00Z"},
	} {
		t.Run(name, func(t *testing.T) {
			zone, err := time.LoadLocation(c.zone)
			if err != nil {
				t.Fatal(err)
			}
			at, err := time.Parse(layout, c.after)
			for want := range strings.FieldsSeq(c.want) {
				if err == nil {
					at, err = task.Timing{Cron: c.cron, Zone: c.zone}.Next(at)
				}
				if got := at.In(zone).Format(layout); err != nil || got != want {
					t.Fatalf("got %s, %v; want %s", got, err, want)
				}
			}
		})
	}
}

func FuzzNextIsLater(f *testing.F) {
	for _, line := range []string{"*/7 1-3 * * *", "@every 90m", "@weekly", "0 0 31 2 *", "@triggered", "H * * * *", " ", "* * *"} {
		f.Add(line, uint32(1793511000))
	}
	f.Fuzz(func(t *testing.T, line string, seconds uint32) {
		after := time.Unix(int64(seconds), 0)
		if next, _ := (task.Timing{Cron: line, Zone: "America/New_York"}).Next(after); !next.IsZero() && !next.After(after) {
			t.Errorf("%q after %s gave %s", line, after, next)
		}
	})
}
