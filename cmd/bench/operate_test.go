//go:build linux

package main

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"
)

// The rows check each answer's text, so this holds them to the wire.
func TestInterfacesSuiteRuns(t *testing.T) {
	t.Parallel()
	rows := interfaceRows()
	for i := range rows {
		rows[i].size = min(rows[i].size, devices)
	}
	costs, err := measureRows(t.Context(), options{}, "sqlite", 1, rows, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range costs {
		if c.time <= 0 || c.cpu <= 0 {
			t.Errorf("%s: got %+v", rows[i].name, c)
		}
	}
}

func TestAbuseSuiteRuns(t *testing.T) {
	t.Parallel()
	for _, a := range abuses {
		a.connections = min(a.connections, 2)
		o, err := a.inflict(t.Context(), 0, 100*time.Millisecond)
		if err != nil || len(o.turns) == 0 || o.peak == 0 || o.attempts < int64(a.connections) {
			t.Errorf("%s: got %+v and %v", a.name, o, err)
		}
	}
}

func TestCapacitySearchClosesIn(t *testing.T) {
	for _, capacity := range []int{0, 1, 150, 777, 5000} {
		sustained, tooMany := 0, 0
		for n := 200; n > sustained; n = nextLoad(sustained, tooMany) {
			if n <= capacity {
				sustained = n
			} else {
				tooMany = n
			}
		}
		if want := min(capacity, maxConversations); sustained > want || float64(sustained)*(1+precision) < float64(want) {
			t.Errorf("found %d, want %d", sustained, want)
		}
	}
}

func TestSoakFailsOnGrowth(t *testing.T) {
	for _, leaking := range append([]gauge{{}}, gauges...) {
		samples := make([]sample, soakSamples)
		for i := range samples {
			samples[i] = sample{}
			for _, g := range gauges {
				samples[i][g] = float64(40 + i%2)
			}
			samples[i][leaking] += float64(4 * i)
		}
		var out strings.Builder
		if err := judgeSoak(&out, samples, 15*time.Minute); errors.Is(err, errMissed) != (leaking != gauge{}) {
			t.Errorf("with %q growing: got %v and %s", leaking.name, err, &out)
		}
	}
}
