package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	// A load is sustained if its p99 delay is within maxDelay, and this share of its tokens was produced on time.
	maxDelay      = 100 * time.Millisecond
	sustainedRate = 0.97

	// A search ends when its bounds are within precision of each other, or at searchTime.
	precision  = 0.07
	searchTime = 55 * time.Second
	// maxConversations is as many runs as a node executes at once.
	maxConversations = 3000
)

// benchCapacity prints a Markdown table.
func benchCapacity(ctx context.Context, opts options, out, progress io.Writer) error {
	places, err := pick([]string{"one-node", "cluster"}, opts.scenarios, func(name string) string { return name })
	servers, unknown := pick([]server{ours, peerTuned}, opts.servers, func(s server) string { return s.name })
	if err := errors.Join(err, unknown); err != nil {
		return err
	}
	opts.duration /= 2
	var table strings.Builder // so that progress does not come between its rows
	table.WriteString("\n| | | Tokens/s sustained | p99 delay | CPU per token | Tokens/s not sustained |\n|---|---|---|---|---|---|\n")
	for _, place := range places {
		for _, server := range servers {
			t := trial{scenario: opts.streaming(), options: opts, server: server}
			t.scenario.name, t.scenario.topology.cluster = place, place == "cluster"
			best, tooMany, err := t.findCapacity(ctx, progress)
			if err != nil {
				return fmt.Errorf("%s: %w", t.name(), err)
			}
			above := "none was tried"
			if tooMany > 0 {
				above = fmt.Sprint(tooMany * opts.rate)
			}
			fmt.Fprintf(&table, "| %s | %s | %.0f | %.0f ms | %.1f µs | %s |\n", place, server.name, best[tokenRate], best[delayP99], best[cpuTotal], above)
		}
	}
	_, err = io.WriteString(out, table.String())
	return err
}

// findCapacity doubles the conversations until they are too many, and then bisects.
func (t trial) findCapacity(ctx context.Context, progress io.Writer) (best figures, tooMany int, err error) {
	limited, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	sustained := 0
	for n := t.options.conversations; n > sustained; n = nextLoad(sustained, tooMany) {
		t.round++
		t.scenario.conversations = n
		measured, err := t.measureStream(limited)
		switch {
		case ctx.Err() != nil, errors.Is(err, errWrongText), err != nil && t.round == 1:
			return nil, 0, err
		case limited.Err() != nil:
			fmt.Fprintf(progress, "%s: out of time\n", t.name())
			return best, tooMany, nil
		case err != nil: // as when a server drops readers that have fallen behind
			fmt.Fprintf(progress, "%s: %d conversations: %v\n", t.name(), n, err)
			tooMany = n
			continue
		}
		fmt.Fprintf(progress, "%s: %d conversations: %.0f tokens/s, %s\n", t.name(), n, measured[tokenRate], measured)
		if measured[delayP99] <= inMS(maxDelay) && measured[tokenRate] >= sustainedRate*float64(n*t.options.rate) {
			best, sustained = measured, n
		} else {
			tooMany = n
		}
	}
	return best, tooMany, nil
}

// nextLoad returns sustained when the search is over. tooMany is zero until a load has failed.
func nextLoad(sustained, tooMany int) int {
	switch {
	case tooMany == 0:
		return min(2*sustained, maxConversations)
	case float64(tooMany-sustained) <= precision*float64(sustained):
		return sustained
	default:
		return (sustained + tooMany) / 2
	}
}
