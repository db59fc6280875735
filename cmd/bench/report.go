package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
)

// metric is a figure's heading.
type metric string

// The CPU of each part is in µs per token, as the total is.
const (
	cpuTotal       metric = "CPU µs/token"
	cpuRunNode     metric = "run node"
	cpuReadNode    metric = "read node"
	cpuRedis       metric = "Redis"
	cpuPostgres    metric = "PostgreSQL"
	cpuIdleNode    metric = "idle node µs/token"
	cpuLoad        metric = "load generator µs/token"
	delayP50       metric = "p50 ms"
	delayP99       metric = "p99 ms"
	tokenRate      metric = "tokens/s"
	memoryResident metric = "RSS KiB/connection"
	memoryHeap     metric = "Go heap"
	memoryStack    metric = "Go stack"
	memoryGo       metric = "heap+stack"
	goroutines     metric = "goroutines"
)

var columns = []metric{
	cpuTotal, cpuRunNode, cpuReadNode, cpuRedis, cpuPostgres, cpuIdleNode, delayP50, delayP99, tokenRate, cpuLoad,
	memoryResident, memoryGo, memoryHeap, memoryStack, goroutines,
}

// figures are what one trial measured.
type figures map[metric]float64

func (f figures) String() string {
	var parts []string
	for _, m := range []metric{cpuTotal, cpuIdleNode, delayP99, memoryResident} {
		if value, ok := f[m]; ok {
			parts = append(parts, fmt.Sprintf("%s %.2f", m, value))
		}
	}
	return strings.Join(parts, ", ")
}

// outcome holds a scenario's figures from every round.
type outcome struct {
	scenario
	samples map[cell][]float64
}

func (o outcome) printTable(w io.Writer) {
	fmt.Fprintf(w, "\n%s: %s (users %d, connections each %d, rounds %d)\n", o.name, o.about, o.conversations, o.readers, o.rounds)
	measured := slices.DeleteFunc(slices.Clone(columns), func(m metric) bool {
		return !slices.ContainsFunc(o.servers, func(s server) bool { return o.samples[cell{s, m}] != nil })
	})
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, m := range measured {
		fmt.Fprintf(table, "\t%s", m)
	}
	for _, s := range o.servers {
		fmt.Fprintf(table, "\n%s", s.name)
		for _, m := range measured {
			fmt.Fprintf(table, "\t%s", o.format(cell{s, m}))
		}
	}
	fmt.Fprint(table, "\n\n")
	table.Flush()
}

// format gives a median, with the range of the rounds if a ratio rests on it.
func (o outcome) format(c cell) string {
	samples := o.samples[c]
	if samples == nil {
		return "-"
	}
	text := fmt.Sprintf("%.1f", median(samples))
	if len(samples) > 1 && slices.ContainsFunc(o.ratios, func(r ratio) bool { return r.of.metric == c.metric }) {
		text += fmt.Sprintf(" (%.1f to %.1f)", slices.Min(samples), slices.Max(samples))
	}
	return text
}

// judge prints the ratios whose servers ran, and then the verdict.
func judge(w io.Writer, outcomes []outcome) error {
	var met, missed, skipped int
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, o := range outcomes {
		for _, r := range o.ratios {
			if o.samples[r.of] == nil || o.samples[r.to] == nil {
				if r.limit > 0 {
					skipped++
				}
				continue
			}
			base := median(o.samples[r.to])
			value := median(o.samples[r.of]) / base
			fmt.Fprintf(table, "%s\t%s\t%s\t%.3f×", o.name, r.of.metric, r.label(), value)
			switch {
			case r.limit == 0:
			case base > 0 && value <= r.limit:
				met++
				fmt.Fprintf(table, "  met: at most %g×", r.limit)
			default:
				missed++
				fmt.Fprintf(table, "  MISSED: at most %g×", r.limit)
			}
			fmt.Fprintln(table)
		}
	}
	table.Flush()

	verdict := fmt.Sprintf("every text was right; targets: %d met, %d missed", met, missed)
	if skipped > 0 {
		verdict += fmt.Sprintf(", %d not measured", skipped)
	}
	if missed > 0 {
		fmt.Fprintln(w, "\nFAIL:", verdict)
		return errMissed
	}
	fmt.Fprintln(w, "\nPASS:", verdict)
	return nil
}

func (r ratio) label() string {
	if r.of.server == r.to.server {
		return fmt.Sprintf("%s / its %s", r.of.server.name, r.to.metric)
	}
	return r.of.server.name + " / " + r.to.server.name
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// percentile returns the least of the sorted samples that p percent do not exceed.
func percentile(sorted []float64, p float64) float64 {
	return sorted[int(math.Ceil(p*float64(len(sorted))/100))-1]
}
