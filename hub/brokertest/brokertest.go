// Package brokertest checks an implementation of [hub.Broker] against its contract.
//
// A broker may lose anything, but only for a reason. Nothing breaks in these
// tests, so they expect every event. That an event did not arrive is shown by
// the arrival of a later one.
package brokertest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

// Run checks the contract. Each subtest calls network once, and the result for
// each node that it needs. Only the brokers of one network hear each other.
func Run(t *testing.T, network func(t *testing.T) (join func() hub.Broker)) {
	for name, check := range map[string]func(t *testing.T, a, b, c *Node){
		"every kind arrives unchanged":     everyKindArrives,
		"only other watchers receive":      onlyOtherWatchersReceive,
		"unwatch stops events":             unwatchStopsEvents,
		"watch is ready when it says so":   watchIsReady,
		"a crowd is watched at once":       crowdIsWatched,
		"concurrent runs keep their order": runsKeepOrder,
		"users are kept apart":             usersAreApart,
		"replay follows a number":          replayFollowsNumber,
		"a former owner is fenced":         formerOwnerIsFenced,
		"one of two rivals wins":           oneRivalWins,
		"replay is bounded in events":      func(t *testing.T, a, b, _ *Node) { replayIsBounded(t, a, b, 3*hub.ReplayEvents, 10) },
		"replay is bounded in bytes":       func(t *testing.T, a, b, _ *Node) { replayIsBounded(t, a, b, 100, hub.ReplayBytes/32) },
		"a signal reaches its node":        signalReachesNode,
		"presence adds up":                 presenceAddsUp,
		"close sends what is queued":       closeSends,
	} {
		t.Run(name, func(t *testing.T) {
			join := network(t)
			check(t, NewNode(t, join()), NewNode(t, join()), NewNode(t, join()))
		})
	}
}

var (
	alice = protocol.User{Tenant: "tenant", OpenID: "alice"}
	bob   = protocol.User{Tenant: "tenant", OpenID: "bob"}
)

func replay(t *testing.T, n *Node, user protocol.User, run string, after uint64) []*protocol.Event {
	t.Helper()
	events, err := n.Replay(t.Context(), user, run, after)
	if err != nil {
		t.Fatal(err)
	}
	return events
}

func everyKindArrives(t *testing.T, a, b, _ *Node) {
	b.Follow(alice)
	events := EveryKind()
	a.Send(alice, events...)
	b.Expect(alice, events...)
	same(t, replay(t, b, alice, "run", 0), slices.DeleteFunc(events, func(e *protocol.Event) bool { return e.Seq == 0 }))
	same(t, replay(t, b, alice, "", 0), nil)
}

func onlyOtherWatchersReceive(t *testing.T, a, b, c *Node) {
	a.Follow(alice)
	b.Follow(alice)
	c.Follow(bob)
	a.Send(alice, Marker("from a"))
	b.Expect(alice, Marker("from a"))
	b.Send(alice, Marker("from b"))
	a.Expect(alice, Marker("from b"))
	b.Send(bob, Marker("for bob"))
	c.Expect(bob, Marker("for bob"))
	same(t, slices.Concat(c.Received(alice), a.Received(bob), b.Received(alice)), nil)
}

func unwatchStopsEvents(t *testing.T, a, b, c *Node) {
	b.Follow(alice)
	c.Follow(alice)
	b.Unwatch(alice)
	b.Unwatch(bob) // never watched
	a.Send(alice, Marker("unwatched"))
	c.Expect(alice, Marker("unwatched"))
	b.Follow(bob)
	a.Send(bob, Marker("later"))
	b.Expect(bob, Marker("later"))
	same(t, b.Received(alice), nil)
}

func watchIsReady(t *testing.T, a, b, _ *Node) {
	for i := range 100 {
		for range i % 3 {
			b.Watch(alice)
			b.Unwatch(alice)
		}
		b.Follow(alice)
		marker := Marker(fmt.Sprint(i))
		a.Send(alice, marker)
		b.Expect(alice, marker)
		b.Unwatch(alice)
	}
	if n := b.Rewatches(alice); n != 0 {
		t.Errorf("rewatched %d times without a break", n)
	}
}

func crowdIsWatched(_ *testing.T, a, b, _ *Node) {
	users := Users(3000)
	b.Follow(users...)
	for _, user := range users {
		a.Send(user, Marker(user.OpenID))
	}
	for _, user := range users {
		b.Expect(user, Marker(user.OpenID))
	}
}

func runsKeepOrder(t *testing.T, a, b, c *Node) {
	const runsEach, length = 2, 200
	users := Users(8)
	c.Follow(users...)
	var writers sync.WaitGroup
	for _, user := range users {
		for i, owner := range [runsEach]*Node{a, b} {
			writers.Go(func() {
				for some := range slices.Chunk(Deltas(fmt.Sprint(user.OpenID, "/", i), 1, length), 1+6*i) {
					owner.Send(user, some...)
				}
			})
		}
	}
	writers.Wait()
	for _, user := range users {
		byRun := map[string][]*protocol.Event{}
		for _, e := range c.Take(user, runsEach*length) {
			byRun[e.Run] = append(byRun[e.Run], e)
		}
		for run, events := range byRun {
			same(t, events, Deltas(run, 1, length))
		}
	}
}

func usersAreApart(t *testing.T, a, b, _ *Node) {
	users := []protocol.User{{}, {Tenant: "a"}, {OpenID: "a"}, {Tenant: "*", OpenID: "*"}, {Tenant: "\xff"}, {Tenant: "\xfe"}}
	for _, glue := range []string{"", ":", "%3A", "{", "}", "}:", " ", "+", "/", "\x00", "\r\n"} {
		users = append(users, protocol.User{Tenant: "a" + glue + "b", OpenID: "c"}, protocol.User{Tenant: "a", OpenID: "b" + glue + "c"})
	}
	b.Follow(users...)
	for i, user := range users {
		a.Send(user, Deltas(fmt.Sprint(i), 1, 1)...)
		b.Expect(user, Deltas(fmt.Sprint(i), 1, 1)...)
		if i > 0 {
			same(t, replay(t, b, user, fmt.Sprint(i-1), 0), nil)
		}
		expectPresence(t, a, user, protocol.Presence{"web": i + 1}, protocol.Presence{"web": i + 1})
	}
	for i, user := range users {
		same(t, b.Received(user), nil)
		expectPresence(t, b, user, nil, protocol.Presence{"web": i + 1})
	}
}

func replayFollowsNumber(t *testing.T, a, b, _ *Node) {
	events := slices.Concat(Deltas("run", 1, 5), Deltas("run", 9, 11))
	a.Send(alice, events...) // with nobody watching
	Eventually(t, "the last event is logged", func() bool { return len(replay(t, b, alice, "run", 10)) > 0 })
	for after, skipped := range map[uint64]int{0: 0, 1: 1, 5: 5, 7: 5, 9: 6, 11: 8, protocol.SeqFenced: 8} {
		same(t, replay(t, a, alice, "run", after), events[skipped:])
	}
	same(t, replay(t, a, alice, "unknown", 0), nil)
}

func formerOwnerIsFenced(t *testing.T, owner, successor, reader *Node) {
	reader.Follow(alice)
	owner.Send(alice, Deltas("run", 1, 3)...)
	owner.Send(alice, Deltas("run", 2, 4)...)
	reader.Expect(alice, Deltas("run", 1, 4)...)

	end := &protocol.Event{Kind: protocol.KindEnd, Run: "run", Seq: protocol.SeqFenced, Outcome: &protocol.Outcome{Reason: protocol.FinishError}}
	successor.Send(alice, end)
	reader.Expect(alice, end)
	owner.Send(alice, slices.Concat(Deltas("run", 5, 6), []*protocol.Event{end}, Deltas("next", 1, 1))...)
	reader.Expect(alice, Deltas("next", 1, 1)...)
	same(t, replay(t, reader, alice, "run", 0), append(Deltas("run", 1, 4), end))
}

func oneRivalWins(t *testing.T, a, b, reader *Node) {
	const length = 300
	reader.Follow(alice)
	var rivals sync.WaitGroup
	for _, rival := range []*Node{a, b} {
		rivals.Go(func() {
			for _, e := range Deltas("run", 1, length) {
				e.Text = rival.Name
				rival.Send(alice, e)
			}
			rival.Send(alice, Marker("done"))
		})
	}
	rivals.Wait()
	received := reader.Take(alice, length+2)
	slices.SortFunc(received, func(x, y *protocol.Event) int { return int(x.Seq) - int(y.Seq) })
	same(t, received, append([]*protocol.Event{Marker("done"), Marker("done")}, replay(t, reader, alice, "run", 0)...))
}

func replayIsBounded(t *testing.T, a, b *Node, count uint64, textSize int) {
	b.Follow(alice)
	events, text := Deltas("run", 1, count), strings.Repeat("x", textSize)
	for some := range slices.Chunk(events, int(count/10)) {
		for _, e := range some {
			e.Text = text
		}
		a.Send(alice, some...)
		b.Expect(alice, some...)
	}
	a.Send(alice, Marker("after any trimming"))
	b.Take(alice, 1)
	limit := min(hub.ReplayEvents, hub.ReplayBytes/textSize)
	var kept []*protocol.Event
	Eventually(t, "the log ends with the newest event", func() bool {
		kept = replay(t, b, alice, "run", 0)
		return len(kept) > 0 && len(kept) <= limit && kept[len(kept)-1].Seq == count
	})
	if len(kept) < limit/4 {
		t.Errorf("the log keeps %d events where it may keep %d", len(kept), limit)
	}
	same(t, kept, events[len(events)-len(kept):])

	a.Send(alice, events[0], Marker("trimmed events stay fenced"))
	b.Expect(alice, Marker("trimmed events stay fenced"))
}

func signalReachesNode(t *testing.T, a, b, c *Node) {
	a.Signal("no such node", "lost")
	// Nothing says when a node that has just begun to listen can hear.
	for _, n := range []*Node{b, c} {
		Eventually(t, "a signal arrives", func() bool {
			a.Signal(n.Name, "run of "+n.Name)
			return len(n.Signals()) > 0
		})
	}
	for _, n := range []*Node{b, c} {
		if got := slices.Compact(n.Signals()); !slices.Equal(got, []string{"run of " + n.Name}) {
			t.Errorf("%s was signalled %q", n.Name, got)
		}
	}
	if got := a.Signals(); len(got) > 0 {
		t.Errorf("the sender was signalled %q", got)
	}
}

func expectPresence(t *testing.T, n *Node, user protocol.User, local, want protocol.Presence) {
	t.Helper()
	totals, err := n.SyncPresence(t.Context(), map[protocol.User]protocol.Presence{user: local})
	if total := totals[user]; err != nil || total == nil || !maps.Equal(total, want) {
		t.Fatalf("presence of %q is %v, %v; want %v", user, totals, err, want)
	}
}

func presenceAddsUp(t *testing.T, a, b, c *Node) {
	type counts = protocol.Presence
	expectPresence(t, a, alice, counts{"web": 2}, counts{"web": 2})
	expectPresence(t, b, alice, counts{"web": 1, "a b\"": 1}, counts{"web": 3, "a b\"": 1})
	expectPresence(t, b, alice, counts{"web": 4}, counts{"web": 6})
	expectPresence(t, a, bob, counts{"sse": 1}, counts{"sse": 1})

	totals, err := c.SyncPresence(t.Context(), map[protocol.User]counts{alice: {}, bob: {"sse": 1}})
	if want := (map[protocol.User]counts{alice: {"web": 6}, bob: {"sse": 2}}); err != nil || !maps.EqualFunc(totals, want, maps.Equal) {
		t.Fatalf("got %v, %v; want %v", totals, err, want)
	}
	if totals, err := c.SyncPresence(t.Context(), nil); err != nil || len(totals) > 0 {
		t.Fatalf("got %v, %v for no users", totals, err)
	}

	expectPresence(t, b, alice, counts{}, counts{"web": 2})
	if err := a.Close(); err != nil {
		t.Fatal(err)
	}
	expectPresence(t, b, alice, counts{}, counts{})
}

func closeSends(t *testing.T, a, b, _ *Node) {
	b.Follow(alice)
	for _, e := range Deltas("run", 1, 50) {
		a.Append(alice, e)
	}
	if err := a.Close(); err != nil {
		t.Fatal(err)
	}
	b.Expect(alice, Deltas("run", 1, 50)...)
}
