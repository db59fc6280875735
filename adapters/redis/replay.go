package redis

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

// logLife is renewed only once in each [hub.ReplayAge], which leaves at least that much.
const logLife = 2 * hub.ReplayAge

// Replay implements [hub.Broker].
func (b *Broker) Replay(ctx context.Context, user protocol.User, run string, after uint64) ([]*protocol.Event, error) {
	if b.health.down.Load() {
		return nil, ErrUnavailable
	}
	entries, err := b.client.XRangeN(ctx, b.names.replayLog(user, run), "("+strconv.FormatUint(after, 10), "+", hub.ReplayEvents).Result()
	if err != nil {
		return nil, fmt.Errorf("read replay log: %w", err)
	}
	var events []*protocol.Event
	for _, entry := range entries {
		envelope, _ := entry.Values["e"].(string)
		if e, err := openEnvelope(envelope); err == nil && e.Run == run {
			events = append(events, e)
		} else {
			b.metrics.malformed.Inc()
		}
	}
	return events, nil
}

// replayLog is what the writer of a run's log remembers, so that Redis has to
// trim and renew it only now and then. The log consists of two halves: when the
// newer is full, the older is dropped.
type replayLog struct {
	key     string
	renewed time.Time

	// The newer half.
	first         uint64
	events, bytes int
}

// tend accounts for an entry that is being added, and appends any upkeep that is due.
func (l *replayLog) tend(ctx context.Context, upkeep []goredis.Cmder, now time.Time, seq uint64, size int) []goredis.Cmder {
	if l.events >= hub.ReplayEvents/2 || l.bytes+size > hub.ReplayBytes/2 {
		upkeep = append(upkeep, goredis.NewCmd(ctx, "xtrim", l.key, "minid", l.first))
		l.first, l.events, l.bytes = seq, 0, 0
	}
	l.events, l.bytes = l.events+1, l.bytes+size
	if now.Sub(l.renewed) >= hub.ReplayAge {
		upkeep = append(upkeep, goredis.NewCmd(ctx, "expire", l.key, logLife.Seconds()))
		l.renewed = now
	}
	return upkeep
}

// replayLogs are those that this node is writing.
type replayLogs struct {
	byRun map[userRun]*replayLog
	swept time.Time
}

type userRun struct {
	user protocol.User
	run  string
}

// of returns the log that e belongs in.
func (ls *replayLogs) of(n names, user protocol.User, e *protocol.Event) *replayLog {
	id := userRun{user, e.Run}
	l := ls.byRun[id]
	if l == nil {
		l = &replayLog{key: n.replayLog(user, e.Run), first: e.Seq}
		ls.byRun[id] = l
	}
	if e.Kind == protocol.KindEnd {
		delete(ls.byRun, id)
	}
	return l
}

// sweep forgets the logs that have expired without an end.
func (ls *replayLogs) sweep(now time.Time) {
	if now.Sub(ls.swept) > logLife {
		ls.swept = now
		maps.DeleteFunc(ls.byRun, func(_ userRun, l *replayLog) bool { return now.Sub(l.renewed) > logLife })
	}
}
