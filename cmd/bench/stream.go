package main

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"
)

func (t trial) workload() Workload {
	o := t.options
	seconds := (o.warmup + o.duration + tail).Seconds()
	return Workload{Conversations: t.scenario.conversations, Rate: o.rate, Tokens: int(seconds*float64(o.rate)) + 1}
}

// measureStream finds the CPU and the delay of a token.
func (t trial) measureStream(ctx context.Context) (figures, error) {
	load := t.workload()
	return t.perform(ctx, load, func(ctx context.Context, s *stage) (figures, error) { return s.stream(ctx, load.script) })
}

// stream plays every conversation to readers that expect the given scripts.
func (s *stage) stream(ctx context.Context, script func(conversation int) []string) (figures, error) {
	transcripts, err := s.seat(ctx, script)
	if err != nil {
		return nil, err
	}
	var rest window
	if s.scenario.topology.idleNode {
		if rest, err = s.observe(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.source.call("Begin", none{}, nil); err != nil {
		return nil, err
	}
	loaded, err := s.observe(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.writeHeapProfiles(); err != nil {
		return nil, err
	}
	if err := s.awaitEndings(ctx, len(transcripts)); err != nil {
		return nil, err
	}
	var produced [][]instant
	if err := s.source.call("Produced", none{}, &produced); err != nil {
		return nil, err
	}

	tokens, delays := loaded.deliveries(produced, transcripts)
	if tokens == 0 {
		return nil, errors.New("no token was produced in the window")
	}
	measured := loaded.cpuPerToken(tokens, rest)
	measured[tokenRate] = float64(tokens) / loaded.length().Seconds()
	measured[delayP50], measured[delayP99] = percentile(delays, 50), percentile(delays, 99)
	return measured, nil
}

// seat connects the readers and sends the prompts. Of n conversations, transcript i follows i%n.
func (s *stage) seat(ctx context.Context, script func(conversation int) []string) ([]*transcript, error) {
	n := s.scenario.conversations
	tokens, err := each(n, func(i int) (string, error) { return s.runNode.signIn(ctx, userName(i)) })
	if err != nil {
		return nil, err
	}
	if s.scenario.topology.idleNode {
		if _, err := s.joinIdle(ctx, s.idleNode, n); err != nil {
			return nil, err
		}
	}
	wants := make([]*expectation, n)
	for i := range wants {
		wants[i] = expect(script(i))
	}
	transcripts, err := each(n*s.scenario.readers, func(i int) (*transcript, error) {
		return s.join(ctx, s.readNode, tokens[i%n], wants[i%n])
	})
	if err != nil {
		return nil, err
	}
	_, err = each(n, func(i int) (none, error) { return none{}, s.runNode.prompt(ctx, tokens[i], strconv.Itoa(i)) })
	return transcripts, err
}

// observe waits out the warm-up and then a window.
func (s *stage) observe(ctx context.Context) (w window, err error) {
	if err := sleep(ctx, s.options.warmup); err != nil {
		return w, err
	}
	if err := s.startCPUProfiles(); err != nil {
		return w, err
	}
	if w.from, err = readCPU(s.parts); err != nil {
		return w, err
	}
	if err := sleep(ctx, s.options.duration); err != nil {
		return w, err
	}
	if w.to, err = readCPU(s.parts); err != nil {
		return w, err
	}
	return w, s.stopCPUProfiles()
}

// window is a stretch of time that is measured.
type window struct{ from, to cpuReading }

func (w window) length() time.Duration { return time.Duration(w.to.at - w.from.at) }

func (w window) used(part metric) time.Duration { return w.to.used[part] - w.from.used[part] }

// deliveries counts the tokens produced in the window, and returns the
// milliseconds that each took to each of its readers, sorted.
func (w window) deliveries(produced [][]instant, transcripts []*transcript) (tokens int, delays []float64) {
	for reader, t := range transcripts {
		for i, at := range produced[reader%len(produced)] {
			if at < w.from.at || at >= w.to.at {
				continue
			}
			if reader < len(produced) {
				tokens++
			}
			delays = append(delays, float64(t.arrived[i]-at)/float64(time.Millisecond))
		}
	}
	slices.Sort(delays)
	return tokens, delays
}

// cpuPerToken shares out the window's CPU. An idle node is charged only with
// what it used beyond its rate at rest.
func (w window) cpuPerToken(tokens int, rest window) figures {
	perToken := func(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) / float64(tokens) }
	measured := figures{}
	for part := range w.to.used {
		measured[part] = perToken(w.used(part))
	}
	measured[cpuTotal] = measured[cpuRunNode] + measured[cpuReadNode] + measured[cpuRedis] + measured[cpuPostgres]
	if _, cluster := measured[cpuReadNode]; !cluster {
		delete(measured, cpuRunNode) // it is the total
	}
	if _, ok := measured[cpuIdleNode]; ok {
		measured[cpuIdleNode] -= perToken(rest.used(cpuIdleNode)) * float64(w.length()) / float64(rest.length())
	}
	return measured
}
