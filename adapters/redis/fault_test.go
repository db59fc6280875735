package redis_test

import (
	"errors"
	"maps"
	"strings"
	"syscall"
	"testing"

	"github.com/larkpal/larkpal/adapters/redis"
	"github.com/larkpal/larkpal/adapters/redis/redistest"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/brokertest"
	"github.com/larkpal/larkpal/protocol"
)

// expectRecovery causes a fault, and waits until b has been told of the break
// and a's events and signals reach it again.
func expectRecovery(t *testing.T, a, b node, users []protocol.User, fault func()) {
	t.Helper()
	before := map[protocol.User]int{}
	for _, user := range users {
		before[user] = b.Rewatches(user)
	}
	fault()
	for _, user := range users {
		brokertest.Eventually(t, "the user is rewatched", func() bool { return b.Rewatches(user) > before[user] })
	}
	expectFlow(t, a, b, users)
}

func expectFlow(t *testing.T, a, b node, users []protocol.User) {
	t.Helper()
	name := protocol.NewID("")
	for _, user := range users {
		var seq uint64
		brokertest.Eventually(t, "events flow", func() bool {
			seq++
			a.Send(user, brokertest.Deltas(name, seq, seq)...)
			received := b.Received(user)
			return len(received) > 0 && received[len(received)-1].Run == name
		})
	}
	brokertest.Eventually(t, "signals flow", func() bool {
		a.Signal(b.Name, name)
		signals := b.Signals()
		return len(signals) > 0 && signals[len(signals)-1] == name
	})
}

func watchingPair(t *testing.T, url string) (a, b node, users []protocol.User) {
	a, b, users = join(t, url), join(t, url), brokertest.Users(20)
	b.Follow(users...)
	return a, b, users
}

func TestKilledPubSub(t *testing.T) {
	inEachTopology(t, func(t *testing.T, s setUp) {
		a, b, users := watchingPair(t, s.URL())
		for range 2 {
			expectRecovery(t, a, b, users, func() { must(t, s.KillPubSub()) })
		}
		if b.metric("pubsub_breaks_total", "") < 2 {
			t.Error("the breaks were not counted")
		}
	})
}

func TestOutage(t *testing.T) {
	t.Parallel()
	s := start(t, redistest.Start)
	a, b, users := watchingPair(t, s.URL())
	expectRecovery(t, a, b, append(users, alice), func() {
		s.Crash()
		b.await(t, 0)
		select {
		case <-b.Watch(alice):
		default:
			t.Error("a watch has to wait")
		}
		_, replayErr := b.Replay(t.Context(), alice, "run", 0)
		_, presenceErr := b.SyncPresence(t.Context(), map[protocol.User]protocol.Presence{alice: {}})
		if !errors.Is(replayErr, redis.ErrUnavailable) || !errors.Is(presenceErr, redis.ErrUnavailable) {
			t.Errorf("requests gave %v and %v", replayErr, presenceErr)
		}
		b.Send(alice, brokertest.Deltas("run", 1, 7)...)
		if n := b.metric("dropped_total", "unavailable"); n != 7 {
			t.Errorf("%v of 7 events were counted as dropped", n)
		}
		must(t, s.Resume())
	})
	if b.log.Count("\n") != 2 || b.log.Count("is unavailable") != 1 || b.log.Count("available again") != 1 {
		t.Errorf("want one line for each end of the outage, got:\n%s", b.log)
	}
}

func TestRedisComesAfterTheNodes(t *testing.T) {
	t.Parallel()
	s := start(t, redistest.Start)
	s.Crash()
	a, b, users := watchingPair(t, s.URL())
	expectRecovery(t, a, b, users, func() { must(t, s.Resume()) })
}

// A stopped server keeps its connections open, so only a ping finds it out.
func TestFrozenServer(t *testing.T) {
	t.Parallel()
	s := start(t, redistest.Start)
	a, b, users := watchingPair(t, s.URL())
	expectRecovery(t, a, b, append(users, alice), func() {
		must(t, syscall.Kill(s.PID(), syscall.SIGSTOP))
		b.Follow(alice)
		b.await(t, 0)
		must(t, syscall.Kill(s.PID(), syscall.SIGCONT))
	})
	must(t, syscall.Kill(s.PID(), syscall.SIGSTOP))
	a.Send(alice, brokertest.Marker("stuck"))
	must(t, a.Close())
	must(t, syscall.Kill(s.PID(), syscall.SIGCONT))
}

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	s := start(t, redistest.StartSentinel)
	a, b, users := watchingPair(t, s.URL())
	for range 3 {
		expectRecovery(t, a, b, users, func() { must(t, s.Failover()) })
	}
}

func TestSlotMoves(t *testing.T) {
	t.Parallel()
	s := start(t, redistest.StartCluster)
	a, b, users := watchingPair(t, s.URL())
	moved, bystanders := users[:1], users[1:]
	a.Send(moved[0], brokertest.Deltas("run", 1, 3)...)
	b.Take(moved[0], 3)
	for range 3 {
		expectRecovery(t, a, b, moved, func() { must(t, s.MoveSlot("{tenant:ou_0}")) })
	}
	if events, err := b.Replay(t.Context(), moved[0], "run", 0); len(events) != 3 {
		t.Errorf("the log did not move with the channel: %d events, %v", len(events), err)
	}

	// Neither node knows of this move until Redis redirects it.
	expectRecovery(t, a, b, []protocol.User{alice}, func() {
		must(t, s.MoveSlot("{tenant:alice}"))
		b.Follow(alice)
	})
	for _, user := range bystanders {
		if b.Rewatches(user) > 0 {
			t.Errorf("%v, whose slot stayed, had a break", user)
		}
	}
}

func TestClusterFailover(t *testing.T) {
	t.Parallel()
	s := start(t, redistest.StartCluster)
	a, b, users := watchingPair(t, s.URL())
	expectRecovery(t, a, b, users, func() {
		for range s.Servers() { // until no address in the URL is left
			must(t, s.Failover())
			expectFlow(t, a, b, users)
		}
	})
}

func TestClusterRestart(t *testing.T) {
	t.Parallel()
	s := start(t, redistest.StartCluster)
	a, b, users := watchingPair(t, s.URL())
	expectRecovery(t, a, b, users, func() {
		for _, master := range s.Servers() {
			master.Crash()
			must(t, master.Resume())
		}
	})
}

func TestDeadNodeStopsCounting(t *testing.T) {
	t.Parallel()
	s := start(t, redistest.Start)
	do(t, s, "ACL", "SETUSER", "mortal", "on", ">"+secret, "~*", "&*", "+@all")
	mortal, survivor := join(t, "redis://mortal:"+secret+"@"+s.Addr()), join(t, s.URL())
	mortal.Follow(alice)
	counts := func(n node, want int) func() bool {
		return func() bool {
			totals, err := n.SyncPresence(t.Context(), map[protocol.User]protocol.Presence{alice: {"web": 1}})
			return err == nil && maps.Equal(totals[alice], protocol.Presence{"web": want})
		}
	}
	brokertest.Eventually(t, "the first node counts", counts(mortal, 1))
	brokertest.Eventually(t, "both nodes count", counts(survivor, 2))

	do(t, s, "ACL", "SETUSER", "mortal", "off")
	do(t, s, "CLIENT", "KILL", "USER", "mortal")
	brokertest.Eventually(t, "only the survivor counts", counts(survivor, 1))

	do(t, s, "ACL", "SETUSER", "mortal", "on")
	brokertest.Eventually(t, "both nodes count again", counts(survivor, 2))
}

// Without a broken connection, only the heartbeat can tell that presence must be written again.
func TestFlushedRedis(t *testing.T) {
	t.Parallel()
	s := start(t, redistest.Start)
	a, b, users := watchingPair(t, s.URL())
	expectRecovery(t, a, b, users, func() { do(t, s, "FLUSHALL") })
}

func TestLostScriptsLoseNoEvent(t *testing.T) {
	s := start(t, redistest.Start)
	a, b, users := watchingPair(t, s.URL())
	for _, e := range brokertest.Deltas("run", 1, 5) {
		do(t, s, "SCRIPT", "FLUSH")
		a.Send(users[0], e)
		b.Expect(users[0], e)
	}
}

func TestOutboxIsBounded(t *testing.T) {
	s := start(t, redistest.Start)
	for name, text := range map[string]string{"in count": "x", "in bytes": strings.Repeat("x", 1<<20)} {
		n := join(t, s.URL())
		e := &protocol.Event{Kind: protocol.KindText, Run: "run", Seq: 1, Text: text}
		const appended = 40_000
		for range appended {
			n.Append(alice, e)
		}
		if kept := appended - int(n.metric("dropped_total", "overflow")); kept != min(32<<10, 32<<20/e.Size()) {
			t.Errorf("%s: %d events wait", name, kept)
		}
	}
	n := join(t, s.URL())
	n.Send(alice, &protocol.Event{Kind: protocol.KindText, Run: "run", Seq: 1, Text: strings.Repeat("x", hub.ReplayBytes)})
	if n.metric("dropped_total", "too_big") != 1 {
		t.Error("an event above the limit was taken")
	}
}

func TestGarbageIsSkipped(t *testing.T) {
	s := start(t, redistest.Start)
	a, b := join(t, s.URL()), join(t, s.URL())
	b.Follow(alice)
	garbage := []string{"", "hello", "\x02123456789012j{}", "\x01123456789012t\xff", "\x01123456789012j" + `{"k":"end","r":"run","n":2}`}
	for _, payload := range garbage {
		do(t, s, "SPUBLISH", prefix+"{tenant:alice}:events", payload)
	}
	do(t, s, "XADD", prefix+"{tenant:alice}:run:run", 1, "e", "hello")
	do(t, s, "SET", prefix+"{tenant:alice}:run:occupied", "by a string")
	a.Send(alice, append(brokertest.Deltas("occupied", 1, 1), brokertest.Deltas("run", 2, 2)...)...)
	b.Expect(alice, brokertest.Deltas("run", 2, 2)...)
	if events, err := b.Replay(t.Context(), alice, "run", 0); len(events) != 1 {
		t.Errorf("replay gave %d events, %v", len(events), err)
	}
	if n := b.metric("malformed_total", ""); int(n) != len(garbage)+1 {
		t.Errorf("%v were counted as malformed", n)
	}
	brokertest.Eventually(t, "the refusal is logged", func() bool { return a.log.Count("WRONGTYPE") == 1 })
}
