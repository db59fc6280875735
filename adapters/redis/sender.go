package redis

import (
	"context"
	_ "embed" // for the script
	"errors"
	"hash/maphash"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

const (
	// callMessages is about how many messages one call takes to a single server,
	// which serves nobody else meanwhile.
	callMessages = 256
	keptBuffer   = 256 << 10
)

var (
	//go:embed lua/append.lua
	appendSource string
	appendScript = newScript(appendSource)
)

// sender turns the outbox into pipelines. It has one under way at a time, which
// keeps them in order and makes them larger when Redis is slow.
type sender struct {
	*Broker
	logs replayLogs
	seed maphash.Seed

	// The pipeline being built.
	calls    []*call
	byGroup  map[uint64]*call
	upkeep   []goredis.Cmder
	payloads []byte
}

func (b *Broker) keepSending() {
	s := sender{Broker: b, logs: replayLogs{byRun: map[userRun]*replayLog{}}, seed: maphash.MakeSeed(), byGroup: map[uint64]*call{}}
	var messages []message
	for closed := false; !closed; {
		select {
		case <-b.outbox.flushed:
		case <-b.ctx.Done():
			closed = true
		}
		if messages = b.outbox.swap(messages); b.health.down.Load() {
			b.metrics.unavailable.Add(float64(len(messages)))
			b.outbox.lost(messages...)
		} else if len(messages) > 0 {
			s.send(messages)
		}
	}
}

func (s *sender) send(messages []message) {
	now := time.Now()
	ctx, cancel := context.WithDeadline(context.Background(), now.Add(patience)) // outlasts Close
	defer cancel()
	s.logs.sweep(now)
	for _, m := range messages {
		s.add(ctx, now, m, len(messages))
	}
	appendScript.run(ctx, s.client.Pipeline(), s.calls, s.upkeep...)
	s.metrics.pipeline.Observe(time.Since(now).Seconds())
	taken := true
	for _, c := range s.calls {
		taken = s.settle(c) && taken
	}
	if !taken {
		s.outbox.lost(messages...)
	}
	clear(s.byGroup)
	if s.calls, s.upkeep, s.payloads = nil, nil, s.payloads[:0]; cap(s.payloads) > keptBuffer {
		s.payloads = nil
	}
}

// add puts one of total messages into the pipeline.
func (s *sender) add(ctx context.Context, now time.Time, m message, total int) {
	e := m.event
	if e == nil {
		channel := s.names.signals(m.node)
		s.callFor(channel, total).add(channel, channel, 0, []byte(m.id))
		return
	}
	payloads, err := appendEnvelope(s.payloads, s.id, e)
	if err != nil {
		s.metrics.failed.Inc()
		s.log.Error("event not encoded", "kind", e.Kind, "error", err)
		return
	}
	payload := payloads[len(s.payloads):]
	s.payloads = payloads
	channel := s.names.events(m.user)
	key := channel // a cluster routes by it
	if e.Seq > 0 {
		log := s.logs.of(s.names, m.user, e)
		key, s.upkeep = log.key, log.tend(ctx, s.upkeep, now, e.Seq, len(payload))
	}
	s.callFor(channel, total).add(key, channel, e.Seq, payload)
}

// callFor returns the one call that has all of a channel's messages, and so keeps
// their order. Channels share calls, except in a cluster, where a call has one slot.
func (s *sender) callFor(channel string, total int) appendCall {
	group := maphash.String(s.seed, channel)
	if s.cluster == nil {
		group %= uint64(1 + total/callMessages)
	}
	c := s.byGroup[group]
	if c == nil {
		c = &call{args: []any{logLife.Seconds()}}
		s.byGroup[group], s.calls = c, append(s.calls, c)
	}
	return appendCall{c}
}

type appendCall struct{ *call }

func (c appendCall) add(key, channel string, seq uint64, payload []byte) {
	c.keys, c.args = append(c.keys, key), append(c.args, channel, seq, payload)
}

// settle counts what became of a call's messages, and reports whether Redis took them.
func (s *sender) settle(c *call) bool {
	fenced, err := c.reply.Int()
	if err == nil {
		s.metrics.sent.Add(float64(len(c.keys) - fenced))
		s.metrics.fenced.Add(float64(fenced))
		return true
	}
	s.metrics.failed.Add(float64(len(c.keys)))
	s.doubt()
	if _, refused := errors.AsType[goredis.Error](err); refused {
		s.refused(err)
	}
	return false
}
