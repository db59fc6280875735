package redis_test

import (
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/larkpal/larkpal/adapters/redis"
	"github.com/larkpal/larkpal/adapters/redis/redistest"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/brokertest"
	"github.com/larkpal/larkpal/protocol"
)

// info returns the number that follows a label in the server's INFO, or 0.
func info(t testing.TB, s *redistest.Server, label string) float64 {
	match := regexp.MustCompile(label + `([\d.]+)`).FindStringSubmatch(do(t, s, "INFO", "all").(string))
	if match == nil {
		return 0
	}
	n, err := strconv.ParseFloat(match[1], 64)
	must(t, err)
	return n
}

func TestRedisDoesLittlePerEvent(t *testing.T) {
	const ticks = 40
	s := start(t, redistest.Start)
	a, b, users := join(t, s.URL()), join(t, s.URL()), brokertest.Users(50)
	b.Follow(users...)
	for seq := uint64(1); seq <= ticks; seq++ {
		for _, user := range users {
			a.Append(user, brokertest.Deltas("run", seq, seq)[0])
		}
		a.Flush()
		for _, user := range users {
			b.Take(user, 1)
		}
	}
	events := ticks * len(users)
	for _, command := range []string{"evalsha", "expire", "xtrim"} {
		if calls := int(info(t, s, "cmdstat_"+command+":calls=")); calls > events/10 {
			t.Errorf("%d events took %d calls of %s", events, calls, command)
		}
	}
}

func TestNothingOutlivesItsUse(t *testing.T) {
	s := start(t, redistest.Start)
	a, b := join(t, s.URL()), join(t, s.URL())
	b.Follow(alice)
	for _, e := range brokertest.Deltas("run", 1, 2) {
		do(t, s, "DEL", prefix+"{tenant:alice}:run:run") // the second log is made without the sender's knowledge
		a.Send(alice, e)
		b.Expect(alice, e)
	}
	_, err := a.SyncPresence(t.Context(), map[protocol.User]protocol.Presence{alice: {"web": 1}})
	must(t, err)

	lives := map[string]time.Duration{
		"{tenant:alice}:run:run": 2 * hub.ReplayAge, "{tenant:alice}:presence": hub.PresenceAge,
		"{nodes}": 10 * time.Second,
	}
	if keys := do(t, s, "KEYS", "*").([]any); len(keys) != len(lives) {
		t.Errorf("Redis has the keys %v", keys)
	}
	for key, life := range lives {
		if left := time.Duration(do(t, s, "PTTL", prefix+key).(int64)) * time.Millisecond; left <= 0 || left > life {
			t.Errorf("%s lives %v more, want up to %v", key, left, life)
		}
	}

	b.Unwatch(alice)
	brokertest.Eventually(t, "the channel has no subscriber", func() bool {
		return len(do(t, s, "PUBSUB", "SHARDCHANNELS", "*:events").([]any)) == 0
	})
}

// tally is a Receiver that only counts events down.
type tally struct{ sync.WaitGroup }

func (t *tally) Receive(_ protocol.User, events ...*protocol.Event) { t.Add(-len(events)) }
func (*tally) Signalled(string)                                     {}
func (*tally) Rewatched(protocol.User)                              {}

// BenchmarkTick carries one small delta for each of 50 users from node to node,
// and reports the CPU time of both nodes together and of Redis.
func BenchmarkTick(b *testing.B) {
	b.Run("standalone", func(b *testing.B) {
		s := start(b, redistest.Start)
		benchmarkTick(b, s.URL(), s)
	})
	b.Run("cluster", func(b *testing.B) {
		s := start(b, redistest.StartCluster)
		benchmarkTick(b, s.URL(), s.Servers()...)
	})
}

func benchmarkTick(b *testing.B, url string, servers ...*redistest.Server) {
	sender := join(b, url)
	receiver, err := redis.Open(b.Context(), redis.Config{URL: url, Prefix: prefix})
	must(b, err)
	defer receiver.Close()
	var pending tally
	receiver.Listen("receiver", &pending)
	users := brokertest.Users(50)
	latest := make([]protocol.Event, len(users))
	for i, user := range users {
		<-receiver.Watch(user)
		latest[i] = protocol.Event{
			Kind: protocol.KindText, Conversation: protocol.NewID("conv_"), Run: protocol.NewID("run_"), RequestID: fmt.Sprint(i), Text: "two tokens ",
		}
	}
	cpu := func() (nodes, redis float64) {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		for _, s := range servers {
			redis += 1e6 * (info(b, s, "used_cpu_sys:") + info(b, s, "used_cpu_user:"))
		}
		return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e3, redis
	}
	nodesBefore, redisBefore := cpu()
	b.ReportAllocs()
	for b.Loop() {
		pending.Add(len(users))
		for i, user := range users {
			latest[i].Seq++
			sender.Append(user, new(latest[i]))
		}
		sender.Flush()
		pending.Wait()
	}
	nodesAfter, redisAfter := cpu()
	events := float64(b.N * len(users))
	b.ReportMetric((nodesAfter-nodesBefore)/events, "nodes-µs/event")
	b.ReportMetric((redisAfter-redisBefore)/events, "redis-µs/event")
}
