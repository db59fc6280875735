package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/larkpal/larkpal/http/chattest"
)

var (
	chaosRounds = flag.Int("rounds", 1, "how many times TestChaos causes each fault")
	chaosUsers  = flag.Int("users", 4, "how many users prompt during TestChaos")
	chaosSeed   = flag.Uint64("seed", 1, "the seed of TestChaos")
	cancels     = flag.Int("cancels", 20, "how many cancels TestCancelAcrossNodes times")
	cancelLimit = flag.Duration("cancel-p99", 0, "if set, TestCancelAcrossNodes fails above it")
)

// person keeps prompting in one session, each time at a random node, while two
// devices watch. They repeat a prompt, with its key, until it is acknowledged.
type person struct {
	client    chattest.Client
	addresses []string
	session   string
	devices   []*chattest.Watcher
	acked     map[string]string // run → prompt
}

func (p *person) prompt(ctx context.Context, r *rand.Rand) {
	for turn := 0; ctx.Err() == nil; turn++ {
		prompt := fmt.Sprintf("%d tokens, turn %d", 10+r.IntN(80), turn)
		var stream *chattest.Feed
		for stream == nil && ctx.Err() == nil {
			stream, _ = p.client.At(p.addresses[r.IntN(len(p.addresses))]).TryStream(chattest.Object{"session_id": p.session, "prompt": prompt}, "Idempotency-Key", prompt)
			time.Sleep(50 * time.Millisecond)
		}
		if stream == nil {
			return
		}
		p.acked[stream.Run()] = prompt
		if r.IntN(4) > 0 { // otherwise the next prompt queues behind this one
			_ = stream.Drain()
		}
		stream.Close()
	}
}

// tally is what became of the prompts.
type tally struct{ runs, completed, failed, acked, lost, doubled, wrong, clients int }

func (p *person) check(t *testing.T, sum *tally) {
	answers := p.client.Answers(p.session)
	prompts, seen := map[string]string{}, map[string]bool{}
	for _, m := range p.client.History(p.session) {
		if m.Role == "user" {
			if seen[m.Content] {
				sum.doubled++
			}
			prompts[m.RunID], seen[m.Content] = m.Content, true
		}
	}
	for run, prompt := range p.acked {
		if sum.acked++; prompts[run] != prompt {
			sum.lost++
		}
	}
	for _, a := range answers {
		count, _ := strconv.Atoi(strings.Fields(prompts[a.RunID])[0])
		switch sum.runs++; {
		case a.Status == "completed" && a.Content == counted(count):
			sum.completed++
		case a.Status == "error" && a.Error["code"] == 10008.0 && strings.HasPrefix(counted(count), a.Content):
			sum.failed++
		default:
			sum.wrong++
			t.Errorf("stored answer %+v", a)
		}
	}
	for _, device := range p.devices {
		device.Await(answers)
		sum.clients++
	}
}

func TestChaos(t *testing.T) {
	t.Parallel()
	t.Run("Redis", func(t *testing.T) {
		chaos(t, startCluster(t, *chaosSeed, false), killOwner, freezeOwner, restartRedis, killPubSub, restartPostgres, rollingRestart)
	})
	t.Run("Sentinel", func(t *testing.T) { chaos(t, startCluster(t, *chaosSeed, true), failOver) })
}

func chaos(t *testing.T, c *cluster, faults ...fault) {
	var watching, prompting sync.WaitGroup
	watchers, stopWatching := context.WithCancel(t.Context())
	prompts, stopPrompting := context.WithCancel(watchers)
	defer prompting.Wait()
	defer watching.Wait()
	defer stopWatching()
	defer stopPrompting()
	seeded := func() *rand.Rand { return rand.New(rand.NewPCG(c.rand.Uint64(), 0)) }

	people := make([]*person, *chaosUsers)
	for i := range people {
		p := &person{client: c.nodes[0].user(fmt.Sprint("user", i)), addresses: c.addresses(), acked: map[string]string{}}
		p.session, people[i] = p.client.NewSession(), p
		for j, session := range []string{"", p.session} {
			device := &chattest.Watcher{Client: p.client, Addresses: p.addresses, Session: session, SSE: i%2 == j, DropEvery: 300, Rand: seeded()}
			p.devices = append(p.devices, device)
			watching.Go(func() { device.Watch(watchers) })
			chattest.Eventually(t, "a device has joined", func() bool { return device.View.Cursor() != "" })
		}
		r := seeded()
		prompting.Go(func() { p.prompt(prompts, r) })
	}

	schedule := slices.Repeat(faults, *chaosRounds)
	c.rand.Shuffle(len(schedule), func(i, j int) { schedule[i], schedule[j] = schedule[j], schedule[i] })
	for _, f := range schedule {
		time.Sleep(time.Second)
		c.pause(time.Second)
		f.cause(c)
	}
	time.Sleep(2 * time.Second)
	stopPrompting()
	prompting.Wait()

	var sum tally
	for _, p := range people {
		p.check(t, &sum)
	}
	for _, f := range faults {
		t.Logf("%d × %s", *chaosRounds, f.name)
	}
	t.Logf("%d runs: %d completed, %d ended by the loss of their node, %d wrong", sum.runs, sum.completed, sum.failed, sum.wrong)
	t.Logf("%d acknowledged prompts: %d lost, %d run twice", sum.acked, sum.lost, sum.doubled)
	t.Logf("%d clients: each has every stored text, and one end for each run", sum.clients)
	if sum.lost > 0 || sum.doubled > 0 || sum.completed == 0 {
		t.Fail()
	}
	if len(c.takeovers) > 0 {
		slices.Sort(c.takeovers)
		longest := slices.Max(c.takeovers)
		t.Logf("a dead node's run ended after %.1f s (median), %.1f s (longest)", c.takeovers[len(c.takeovers)/2].Seconds(), longest.Seconds())
		if longest > deadNodeLimit {
			t.Fail()
		}
	}
}

// TestCancelAcrossNodes times a cancel that is sent to one node, carried out by
// a second, and seen on a third.
func TestCancelAcrossNodes(t *testing.T) {
	c := startCluster(t, *chaosSeed, false)
	alice := c.nodes[0].user("alice")
	session := alice.NewSession()
	watching := alice.At(c.nodes[2].url).Events("session_id=" + session)
	var took []time.Duration
	for range *cancels {
		stream := alice.Ask(session, "1 hang")
		watching.Until("text-delta", "snapshot")
		sent := time.Now()
		alice.At(c.nodes[1].url).Cancel(session, stream.Run())
		if end := watching.Until("done"); end.Run != stream.Run() || end.Text("status") != "cancelled" {
			t.Fatalf("got %v", end)
		}
		took = append(took, time.Since(sent))
		stream.Close()
	}
	slices.Sort(took)
	p99 := took[len(took)*99/100]
	t.Logf("%d cancels: median %s, p99 %s", len(took), took[len(took)/2], p99)
	if *cancelLimit > 0 && p99 > *cancelLimit {
		t.Fail()
	}
}
