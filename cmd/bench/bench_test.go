//go:build linux

package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	if encoded, ok := os.LookupEnv(specVariable); ok {
		exit(runChild(encoded))
	}
	m.Run()
}

// tiny returns the one-node scenarios at a size that shows delivery and not speed.
func tiny(t *testing.T, flags ...string) (options, []scenario) {
	t.Helper()
	args := strings.Fields("one-node --rounds 1 --warmup 0 --duration 400ms --conversations 3 --readers 2 --watchers 20 --idle 30")
	opts, err := parseOptions(append(args, flags...))
	if err != nil {
		t.Fatal(err)
	}
	scenarios, err := opts.selected()
	if err != nil {
		t.Fatal(err)
	}
	return opts, scenarios
}

func TestScenariosDeliverOnEveryServer(t *testing.T) {
	opts, scenarios := tiny(t)
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			o, err := s.run(t.Context(), opts, io.Discard)
			if err != nil {
				t.Fatal(err)
			}
			for _, r := range s.ratios {
				if len(o.samples[r.of]) != 1 || len(o.samples[r.to]) != 1 {
					t.Errorf("%s of %s: got %v and %v, want one figure each", r.of.metric, r.label(), o.samples[r.of], o.samples[r.to])
				}
			}
		})
	}
}

func TestWrongTextFailsATrial(t *testing.T) {
	// Each changes what one conversation's readers expect, so that what they get is wrong.
	faults := map[string]func([]string) []string{
		"changed token":    func(s []string) []string { return slices.Replace(s, 5, 6, "错") },
		"missing ending":   func(s []string) []string { return append(s, "!") },
		"text past ending": func(s []string) []string { return s[:len(s)-1] },
	}
	opts, scenarios := tiny(t, "--scenarios", "sockets,sse", "--servers", "larkpal,centrifuge-tuned", "--duration", "20ms")
	for _, sc := range scenarios {
		for _, server := range sc.servers {
			for name, fault := range faults {
				tr := trial{scenario: sc, options: opts, server: server}
				t.Run(sc.name+"/"+server.name+"/"+name, func(t *testing.T) {
					t.Parallel()
					load := tr.workload()
					_, err := tr.perform(t.Context(), load, func(ctx context.Context, s *stage) (figures, error) {
						return s.stream(ctx, func(conversation int) []string {
							if conversation == 1 {
								return fault(load.script(conversation))
							}
							return load.script(conversation)
						})
					})
					if !errors.Is(err, errWrongText) {
						t.Errorf("got %v, want wrong text", err)
					}
				})
			}
		}
	}
}

func TestProfilesAreWritten(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new")
	opts, scenarios := tiny(t, "--scenarios", "sockets", "--servers", "larkpal", "--cpuprofile", dir, "--heapprofile", dir)
	if _, err := scenarios[0].run(t.Context(), opts, io.Discard); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"sockets.larkpal.1.node.cpu.prof", "sockets.larkpal.1.node.heap.prof"} {
		if data, err := os.ReadFile(filepath.Join(dir, name)); len(data) == 0 {
			t.Errorf("%s is empty: %v", name, err)
		}
	}
}

func TestMergedTokensEachHaveTheirOwnDelay(t *testing.T) {
	const ms = instant(time.Millisecond)
	produced := [][]instant{{0, 10 * ms, 20 * ms, 30 * ms, 40 * ms}}
	tr := newTranscript(expect([]string{"a", "你好", "b", "cd", "e"}))
	err := errors.Join(
		tr.add("a你好bc", 35*ms),
		tr.replace("a你好", 40*ms), // a snapshot may be behind, and delays nothing that had come
		tr.add("bcde", 50*ms),
		tr.end(statusCompleted),
	)
	if err != nil {
		t.Fatal(err)
	}
	w := window{from: cpuReading{at: 10 * ms}, to: cpuReading{at: 40 * ms}}
	tokens, delays := w.deliveries(produced, []*transcript{tr, tr})
	if want := []float64{15, 15, 20, 20, 25, 25}; tokens != 3 || !slices.Equal(delays, want) {
		t.Errorf("got %d tokens with delays %v, want 3 with %v", tokens, delays, want)
	}
}

func TestCPUIncludesDescendants(t *testing.T) {
	// The shell does nothing itself. Its subshell works, says so, and waits.
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `(i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done; echo; read x); true`)
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = stdin.Close(), cmd.Wait() }()
	if _, err := stdout.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	reading, err := readCPU(map[metric]int{cpuPostgres: cmd.Process.Pid})
	if err != nil {
		t.Fatal(err)
	}
	own, err := processCPU(cmd.Process.Pid)
	if tree := reading.used[cpuPostgres]; err != nil || tree < 2*own {
		t.Errorf("the tree used %v and its root %v (%v)", tree, own, err)
	}
}

func TestVerdict(t *testing.T) {
	for _, tc := range []struct {
		name       string
		ours, peer []float64
		want       string
		err        error
	}{
		{"an outlier does not decide", []float64{20, 90, 25}, []float64{50, 50, 10}, "PASS: every text was right; targets: 1 met, 0 missed", nil},
		{"just over", []float64{25.1}, []float64{50}, "FAIL: every text was right; targets: 0 met, 1 missed", errMissed},
		{"nothing to compare with", []float64{1}, []float64{-1}, "FAIL: every text was right; targets: 0 met, 1 missed", errMissed},
		{"peer not run", []float64{20}, nil, "PASS: every text was right; targets: 0 met, 0 missed, 1 not measured", nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var out strings.Builder
			err := judge(&out, []outcome{{
				scenario: scenario{ratios: []ratio{compare(cpuTotal, ours, peer, 0.5)}},
				samples:  map[cell][]float64{{ours, cpuTotal}: tc.ours, {peer, cpuTotal}: tc.peer},
			}})
			if !errors.Is(err, tc.err) || !strings.HasSuffix(out.String(), tc.want+"\n") {
				t.Errorf("got %v and\n%s\nwant %v and the last line %q", err, &out, tc.err, tc.want)
			}
		})
	}
}

func TestBadCommandLines(t *testing.T) {
	for args, want := range map[string]string{
		"":                              "name one suite",
		"two-node":                      `no suite "two-node"`,
		"cluster --scenarios sse":       `"sse" is not one of [sockets idle-node]`,
		"cluster --servers larkpal-0ms": "has no part",
		"one-node --rate 0":             "at least 1",
		"one-node --duration 1ms":       "too short",
	} {
		if err := bench(t.Context(), strings.Fields(args), io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("bench %s: got %v, want %q", args, err, want)
		}
	}
}
