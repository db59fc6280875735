package larkpal_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

var words = []string{"the ", "价格", "是", "👩‍💻", "🎉", "\n", `"`, `\`, "é", "<b>", " 1,000 ", "\u2028"}

// babble answers at random, from the seed in its prompt. Now and then it fails,
// takes text back, or writes more events at once than a log holds.
func babble(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	seed, _ := strconv.ParseUint(req.Prompt.Text, 10, 64)
	r := rand.New(rand.NewPCG(seed, 0))
	var mark run.Mark
	for step := range r.IntN(120) {
		word := words[r.IntN(len(words))]
		switch n := r.IntN(400); {
		case n == 0:
			return run.Result{}, protocol.Errorf(protocol.CodeModelUnreachable, "cut")
		case n == 1:
			for range 1100 {
				out.Text(word)
				out.Thinking(word)
			}
		case n < 5:
			mark = out.Mark()
		case n < 8:
			out.Withdraw(mark)
		case n < 28:
			id := fmt.Sprint("tc_", step)
			out.ToolStart(id, "tool")
			out.ToolArguments(id, `{"q":1}`)
			out.ToolRun(id)
			if n > 12 {
				out.ToolEnd(id, word, false)
			}
		case n < 80:
			out.Thinking(word)
		default:
			cut := r.IntN(len(word))
			out.Text(word[:cut])
			out.Text(word[cut:])
		}
		select {
		case <-time.After(time.Duration(r.IntN(6)) * time.Millisecond):
		case <-ctx.Done():
			return run.Result{}, ctx.Err()
		}
	}
	return run.Result{}, nil
}

func TestEveryClientEndsWithTheStoredText(t *testing.T) {
	t.Parallel()
	for seed, interval := range []string{"40ms", "0", "5ms"} {
		t.Run(fmt.Sprintf("seed %d, interval %s", seed, interval), func(t *testing.T) {
			t.Parallel()
			checkSameText(t, uint64(seed), start(t, babble, "LARKPAL_FLUSH_INTERVAL", interval))
		})
	}
}

// checkSameText has one user prompt and cancel at random nodes, while their
// devices join, drop, resume and stall at random.
func checkSameText(t *testing.T, seed uint64, nodes ...*node) {
	r := rand.New(rand.NewPCG(seed, 1))
	alice := nodes[0].User("alice")
	var addresses []string
	for _, n := range nodes {
		addresses = append(addresses, n.URL)
	}
	anywhere := func() chattest.Client { return alice.At(addresses[r.IntN(len(addresses))]) }
	sessions := []string{alice.NewSession(), alice.NewSession(), alice.NewSession()}

	ctx, cancel := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()

	// Each watcher must end with every run that was sent after it joined.
	type device struct {
		*chattest.Watcher
		from int
	}
	var devices []device
	var streams []*chattest.Feed
	join := func() {
		w := &chattest.Watcher{
			Client: alice, Addresses: addresses, Session: append(sessions, "", "")[r.IntN(len(sessions)+2)], SSE: r.IntN(2) == 0,
			DropEvery: []int{0, 4, 40}[r.IntN(3)], StallEvery: 200, Stall: 100 * time.Millisecond, Rand: rand.New(rand.NewPCG(seed, r.Uint64())),
		}
		if w.DropEvery == 4 {
			w.DropEvery, w.Stall = 15, 5*time.Millisecond
		}
		watching.Go(func() { w.Watch(ctx) })
		chattest.Eventually(t, "a watcher has joined", func() bool { return w.View.Cursor() != "" })
		devices = append(devices, device{w, len(streams)})
	}
	for range 4 {
		join()
	}
	for range 60 {
		session := sessions[r.IntN(len(sessions))]
		switch n := r.IntN(10); {
		case n == 0:
			join()
		case n == 1:
			anywhere().Cancel(session, "")
		case n == 2 && len(streams) > 0:
			target := streams[r.IntN(len(streams))]
			anywhere().Cancel(target.Session(), target.Run())
		default:
			busy := []string{"queue", "queue", "queue", "queue", "interrupt"}[r.IntN(5)]
			stream, err := anywhere().TryStream(object{"session_id": session, "prompt": fmt.Sprint(r.Uint64()), "onBusy": busy})
			must(t, err)
			defer stream.Close()
			streams = append(streams, stream)
		}
		time.Sleep(time.Duration(r.IntN(80)) * time.Millisecond)
	}

	stored := map[string]chattest.Message{}
	for _, session := range sessions {
		for _, answer := range alice.Answers(session) {
			stored[answer.RunID] = answer
			if answer.Status == "completed" && strings.Contains(answer.Content, "\uFFFD") {
				t.Errorf("a character of %s was broken", answer.RunID)
			}
		}
	}
	equal(t, "stored runs", len(stored), len(streams))
	for _, stream := range streams {
		stream.Until("done")
		must(t, stream.View.Differs(stored[stream.Run()]))
	}
	for _, d := range devices {
		var due []chattest.Message
		for _, stream := range streams[d.from:] {
			if d.Session == "" || d.Session == stream.Session() {
				due = append(due, stored[stream.Run()])
			}
		}
		d.Await(due)
	}
}
