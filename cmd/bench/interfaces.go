package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// largeScale is the second size, as a multiple of the usual one.
	largeScale = 10
	// maxGrowth bounds a unit's CPU at the large size, as a multiple of that at the usual one.
	maxGrowth = 2.0
	// rowPatience bounds one row at one size.
	rowPatience = 3 * time.Minute
)

// row is one interface under one input.
type row struct {
	name, unit string
	// grows names what there is size of, and then ten times as much.
	grows string
	size  int
	// prepare is not measured. What it opens lasts as long as ctx.
	prepare func(ctx context.Context, at *bed, size int) (work, error)
	// once is for work that a repeat would find done.
	once bool
	// linear is for a unit whose own work grows with the size.
	linear bool
}

// work returns how many units it has done.
type work func(context.Context) (units int, err error)

// bed is a site with a stored history, on which the rows of one size run in turn.
type bed struct {
	*site
	history history
	// life is the context of the site's nodes.
	life context.Context
}

// cost is the microseconds that a unit took.
type cost struct{ time, cpu float64 }

// benchInterfaces prints a Markdown table.
func benchInterfaces(ctx context.Context, opts options, out, progress io.Writer) error {
	rows := slices.DeleteFunc(interfaceRows(), func(r row) bool {
		return opts.scenarios != nil && !slices.ContainsFunc(opts.scenarios, func(part string) bool { return strings.Contains(r.name, part) })
	})
	databases, err := pick(apiDatabases, opts.servers, func(name string) string { return name })
	if err != nil || len(rows) == 0 {
		return cmp.Or(err, errors.New("--scenarios: no row's name has that in it"))
	}
	if opts.servers == nil {
		databases = databases[:2]
	}
	var verdicts scoreboard
	for _, database := range databases {
		var costs [2][]cost
		for i, scale := range []int{1, largeScale} {
			if costs[i], err = measureRows(ctx, opts, database, scale, rows, progress); err != nil {
				return err
			}
		}
		fmt.Fprintf(out, "\n| %s | Usual size | µs for each | Time | CPU | Time at 10× | CPU at 10× | CPU ratio |\n|---|---|---|---|---|---|---|---|\n", database)
		for i, r := range rows {
			usual, large, limit := costs[0][i], costs[1][i], maxGrowth
			if r.linear {
				limit = largeScale
			}
			ratio := fmt.Sprintf("%.2f", large.cpu/usual.cpu)
			if large.cpu > limit*usual.cpu {
				ratio = verdicts.verdict(large.cpu/usual.cpu, limit)
			}
			fmt.Fprintf(out, "| %s | %d %s | %s | %.0f | %.0f | %.0f | %.0f | %s |\n", r.name, r.size, r.grows, r.unit, usual.time, usual.cpu, large.time, large.cpu, ratio)
		}
	}
	return verdicts.conclude(out)
}

func measureRows(ctx context.Context, opts options, database string, scale int, rows []row, progress io.Writer) (costs []cost, err error) {
	life, stop := context.WithCancel(ctx)
	defer stop()
	err = withSite(life, database, func(s *site) error {
		defer stop() // for the nodes that rows have started
		at := &bed{s, history{apiServer: s.apiServer}, life}
		if err := at.history.store(ctx, scale*usualMessages); err != nil {
			return err
		}
		for _, r := range rows {
			name := fmt.Sprintf("%s.%s.%dx", database, r.name, scale)
			c, err := r.measure(ctx, opts, at, scale, name)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			fmt.Fprintf(progress, "%s: %.0f µs and %.0f of CPU for each %s\n", name, c.time, c.cpu, r.unit)
			costs = append(costs, c)
		}
		return nil
	})
	return costs, err
}

// measure repeats the row's work for a quarter of --duration.
func (r row) measure(ctx context.Context, opts options, at *bed, scale int, name string) (c cost, err error) {
	ctx, cancel := context.WithTimeout(ctx, rowPatience)
	defer cancel()
	do, err := r.prepare(ctx, at, scale*r.size)
	if err != nil {
		return c, err
	}
	if _, running := at.parts[cpuRunNode]; running && opts.cpuProfiles != "" {
		profile, err := filepath.Abs(filepath.Join(opts.cpuProfiles, name+".cpu.prof"))
		if err := cmp.Or(err, os.MkdirAll(opts.cpuProfiles, 0o755), at.runNode.call("StartCPUProfile", profile, nil)); err != nil {
			return c, err
		}
		defer func() { _ = at.runNode.call("StopCPUProfile", none{}, nil) }() // a profile that is missing shows
	}
	var w window
	if w.from, err = readCPU(at.parts); err != nil {
		return c, err
	}
	units, began := 0, time.Now()
	for units == 0 || !r.once && time.Since(began) < opts.duration/4 {
		done, err := do(ctx)
		if err != nil {
			return c, err
		}
		units += done
	}
	c.time = float64(time.Since(began).Microseconds()) / float64(units)
	w.to, err = readCPU(at.parts)
	c.cpu = w.cpuPerToken(units, window{})[cpuTotal]
	return c, err
}
