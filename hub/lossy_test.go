package hub_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
	"github.com/larkpal/larkpal/store"
)

var alice = protocol.User{Tenant: "acme", OpenID: "alice"}

// dice is a seeded source that goroutines can share.
type dice struct {
	mu sync.Mutex
	r  *rand.Rand
}

func (d *dice) intN(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.r.IntN(n)
}

// lossyBroker does all that a broker is allowed to, to this percentage of calls.
type lossyBroker struct {
	hub.Broker
	hub.Receiver
	dice    *dice
	percent int
}

func (b *lossyBroker) lose() bool { return b.dice.intN(100) < b.percent }

func (b *lossyBroker) Listen(node string, r hub.Receiver) {
	b.Receiver = r
	b.Broker.Listen(node, b)
}

func (b *lossyBroker) Append(user protocol.User, e *protocol.Event) {
	if !b.lose() {
		b.Broker.Append(user, e)
	}
}

func (b *lossyBroker) Receive(user protocol.User, events ...*protocol.Event) {
	if !b.lose() {
		b.Receiver.Receive(user, events...)
	}
}

func (b *lossyBroker) Signal(node, run string) {
	if !b.lose() {
		b.Broker.Signal(node, run)
	}
}

func (b *lossyBroker) Replay(ctx context.Context, user protocol.User, run string, after uint64) ([]*protocol.Event, error) {
	if b.lose() {
		return nil, errors.New("lost")
	}
	return b.Broker.Replay(ctx, user, run, after)
}

// counter writes numbers, so that a lost or doubled piece shows.
type counter struct{ run.Stateless }

func (counter) Name() string { return "counter" }

func (counter) Execute(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	for i := 0; i < req.Prompt.Options.MaxTurns && ctx.Err() == nil; i++ {
		out.Text(fmt.Sprint(i, "，"))
		time.Sleep(3 * time.Millisecond)
	}
	return run.Result{}, nil
}

type node struct {
	*hub.Hub
	runs *run.Manager
}

// laggingArchive keeps a node from finding the runs that its broker lost.
type laggingArchive struct{ hub.Archive }

func (laggingArchive) Changes(context.Context, time.Time) ([]hub.Change, error) {
	return nil, errors.New("not yet")
}

func startNodes(t *testing.T, d *dice, lossPercent int, lagging bool) ([]node, *store.Store) {
	db, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	memory, log := new(hub.Memory), slog.New(slog.DiscardHandler)
	var archive hub.Archive = db
	if lagging {
		archive = laggingArchive{db}
	}
	nodes := make([]node, 3)
	for i := range nodes {
		broker := &lossyBroker{Broker: memory.Broker(), dice: d, percent: lossPercent}
		h, err := hub.New(t.Context(), hub.Config{Broker: broker, Archive: archive, FlushInterval: 5 * time.Millisecond, MaxSubscribers: 100, Log: log})
		if err != nil {
			t.Fatal(err)
		}
		nodes[i] = node{h, run.New(run.Config{Hub: h, Store: db, Runtime: counter{}, Log: log})}
		t.Cleanup(func() {
			if err := errors.Join(nodes[i].runs.Shutdown(t.Context()), h.Close()); err != nil {
				t.Error(err)
			}
		})
	}
	return nodes, db
}

// reader folds what it reads, and moves to a random node after every so many entries.
type reader struct {
	scope  hub.Scope
	hop    int // 0 stays
	cursor string

	mu     sync.Mutex
	runs   map[string]*protocol.Fold
	faults []string
}

func (r *reader) read(ctx context.Context, nodes []node, d *dice) error {
	woken := hub.NewBell()
	sub, err := nodes[d.intN(len(nodes))].Subscribe(ctx, alice, "", woken)
	if err != nil {
		return err
	}
	defer sub.Close()
	if err := sub.Follow(r.scope, r.cursor); err != nil {
		return err
	}
	for {
		entries, err := sub.Read(ctx, nil)
		if err != nil {
			return err
		}
		for _, e := range entries {
			r.apply(e.Event)
			if r.cursor = e.Cursor(); r.hop > 0 && d.intN(r.hop) == 0 {
				return nil
			}
		}
		if len(entries) == 0 {
			select {
			case <-woken:
			case <-ctx.Done():
				return nil
			}
		}
	}
}

func (r *reader) apply(e *protocol.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fold := r.runs[e.Run]
	switch {
	case e.Run == "" || e.Kind == protocol.KindError:
	case e.State != nil:
		if fold != nil && r.hop == 0 && e.Kind != protocol.KindPrompt && (fold.Status().Ended() || e.State.Seq <= fold.Seq()) {
			r.faults = append(r.faults, fmt.Sprintf("%s went back to %d", e.Run, e.Seq))
		}
		if fold != nil && e.Kind == protocol.KindStart && fold.Status() != protocol.StatusQueued {
			r.faults = append(r.faults, e.Run+" started again without a snapshot")
		}
		if fold != nil && e.Kind == protocol.KindPrompt {
			return
		}
		state := *e.State
		if state.Status.Ended() {
			state.Status = protocol.StatusRunning // until its end is read
		}
		r.runs[e.Run] = protocol.NewFold(&state)
	case fold == nil || fold.Status().Ended():
		r.faults = append(r.faults, fmt.Sprintf("%s %d of %s came out of turn", e.Kind, e.Seq, e.Run))
	default:
		fold.Apply(e)
	}
}

func (r *reader) differs(stored *protocol.Run) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	fold := r.runs[stored.ID]
	switch {
	case len(r.faults) > 0:
		return fmt.Errorf("faults: %v", r.faults)
	case r.scope.Conversation != "" && r.scope.Conversation != stored.Conversation:
		return nil
	case !stored.Status.Ended() || fold == nil:
		return fmt.Errorf("turn %d (%s) has not come", stored.Turn, stored.Status)
	case fold.Status() != stored.Status || fold.Run().Answer.Content != stored.Answer.Content:
		return fmt.Errorf("turn %d is %s %q, but stored as %s %q", stored.Turn, fold.Status(), fold.Run().Answer.Content, stored.Status, stored.Answer.Content)
	}
	return nil
}

func TestReadersEndWithTheStoredTextWhateverTheBrokerLoses(t *testing.T) {
	t.Parallel()
	for _, percent := range []int{0, 5, 50, 100} {
		t.Run(fmt.Sprint(percent, "% lost"), func(t *testing.T) {
			t.Parallel()
			d := &dice{r: rand.New(rand.NewPCG(uint64(percent), 0))}
			nodes, db := startNodes(t, d, percent, false)
			ctx, cancel := context.WithCancel(t.Context())
			var reading sync.WaitGroup
			defer reading.Wait()
			defer cancel()

			conversations := make([]string, 3)
			for i := range conversations {
				c, err := nodes[0].runs.CreateConversation(ctx, alice, "", "")
				if err != nil {
					t.Fatal(err)
				}
				conversations[i] = c.ID
			}
			var readers []*reader
			for _, conversation := range append(conversations, "") {
				for _, hop := range []int{0, 12, 60} {
					// An unknown cursor asks for everything, so it does not matter when the reader gets going.
					r := &reader{scope: hub.Scope{Conversation: conversation}, hop: hop, cursor: "?", runs: map[string]*protocol.Fold{}}
					if conversation == "" && hop == 12 {
						r.hop = 200 // a catch-up that is always cut short never ends
					}
					readers = append(readers, r)
					reading.Go(func() {
						for ctx.Err() == nil {
							if err := r.read(ctx, nodes, d); err != nil && ctx.Err() == nil {
								t.Error(err)
							}
						}
					})
				}
			}

			var sent []string
			for range 40 {
				runs, conversation := nodes[d.intN(len(nodes))].runs, conversations[d.intN(len(conversations))]
				if d.intN(6) == 0 {
					if _, err := runs.Cancel(ctx, run.Cancellation{User: alice, Conversation: conversation}); err != nil {
						t.Fatal(err)
					}
				}
				prompt := protocol.Prompt{Text: "count", Options: protocol.Options{MaxTurns: d.intN(150)}}
				receipt, err := runs.Submit(ctx, run.Submission{User: alice, Conversation: conversation, Prompt: prompt})
				if err != nil {
					t.Fatal(err)
				}
				sent = append(sent, receipt.Run.ID)
				time.Sleep(time.Duration(d.intN(150)) * time.Millisecond)
			}

			deadline := time.Now().Add(30 * time.Second)
			for _, id := range sent {
				for i := 0; i < len(readers); {
					stored, err := db.Run(ctx, alice, id)
					if err == nil {
						err = readers[i].differs(stored)
					}
					switch {
					case err == nil:
						i++
					case time.Now().After(deadline):
						t.Fatalf("reader %d: %v", i, err)
					default:
						time.Sleep(20 * time.Millisecond)
					}
				}
			}
		})
	}
}

func TestReaderThatMovesToALaggingNodeIsToldToStartAgain(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	nodes, _ := startNodes(t, &dice{r: rand.New(rand.NewPCG(0, 0))}, 100, true)
	var subs [3]*hub.Subscription
	for i := range subs {
		var err error
		if subs[i], err = nodes[i].Subscribe(ctx, alice, "", hub.NewBell()); err != nil {
			t.Fatal(err)
		}
		defer subs[i].Close()
	}
	// On the first node, one run ends and a second is under way.
	var scope hub.Scope
	var runs []string
	for _, tokens := range []int{1, 1000} {
		prompt := protocol.Prompt{Text: "count", Options: protocol.Options{MaxTurns: tokens}}
		receipt, err := nodes[0].runs.Submit(ctx, run.Submission{User: alice, Conversation: scope.Conversation, Prompt: prompt})
		if err != nil {
			t.Fatal(err)
		}
		scope.Conversation, runs = receipt.Run.Conversation, append(runs, receipt.Run.ID)
	}
	if err := subs[0].Follow(scope, ""); err != nil {
		t.Fatal(err)
	}
	var inSecond string
	for inSecond == "" {
		entries, err := subs[0].Read(ctx, nil)
		if err != nil {
			t.Fatal(err)
		}
		if n := len(entries) - 1; n >= 0 && entries[n].Event.Run == runs[1] && entries[n].Event.Kind == protocol.KindText {
			inSecond = entries[n].Cursor()
		}
	}

	// The second cursor names no run, as that of a presence event does.
	for i, cursor := range []string{inSecond, subs[0].Now()} {
		if err := subs[1+i].Follow(scope, cursor); err != nil {
			t.Fatal(err)
		}
		reset := map[string]bool{}
		for len(reset) < len(runs) {
			entries, err := subs[1+i].Read(ctx, nil)
			if err != nil || len(entries) == 0 {
				t.Fatalf("cursor %d: %v after snapshots of %v; want one of each run", i, err, reset)
			}
			for _, e := range entries {
				if e.Event.Kind == protocol.KindSnapshot {
					reset[e.Event.Run] = true
				}
			}
		}
	}
}

// A lagging node takes a reader back before ends that its cursor vouches for. However little of that the
// reader has had when it is cut off, the next node must tell it those ends again.
func TestReaderThatIsCutOffWhileTakenBackLosesNothing(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	nodes, db := startNodes(t, &dice{r: rand.New(rand.NewPCG(0, 0))}, 100, true)
	subscribe := func(n node) *hub.Subscription {
		sub, err := n.Subscribe(ctx, alice, "", hub.NewBell())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(sub.Close)
		return sub
	}
	// readAll follows from a cursor until there is nothing more.
	readAll := func(sub *hub.Subscription, scope hub.Scope, cursor string) (all []*hub.Entry) {
		err := sub.Follow(scope, cursor)
		for had := -1; err == nil && len(all) > had; {
			had = len(all)
			all, err = sub.Read(ctx, all)
		}
		if err != nil {
			t.Fatal(err)
		}
		return all
	}
	first, lagging := subscribe(nodes[0]), subscribe(nodes[1])
	beginning := first.Now()

	var scope hub.Scope
	var stored []*protocol.Run
	var history []*hub.Entry
	for range 3 {
		prompt := protocol.Prompt{Text: "count", Options: protocol.Options{MaxTurns: 2}}
		receipt, err := nodes[0].runs.Submit(ctx, run.Submission{User: alice, Conversation: scope.Conversation, Prompt: prompt})
		if err != nil {
			t.Fatal(err)
		}
		scope.Conversation, stored = receipt.Run.Conversation, append(stored, receipt.Run)
		// One at a time, or another node might take up one that is queued.
		for n := -1; n < 0 || history[n].Event.Kind != protocol.KindEnd || history[n].Event.Run != receipt.Run.ID; n = len(history) - 1 {
			time.Sleep(10 * time.Millisecond)
			sub := subscribe(nodes[0])
			history = readAll(sub, scope, beginning)
			sub.Close()
		}
	}

	takenBack := readAll(lagging, scope, history[len(history)-1].Cursor())
	if len(takenBack) < len(stored) {
		t.Fatalf("the lagging node told %d entries, want one for each run", len(takenBack))
	}
	for cut, last := range takenBack {
		r := &reader{scope: scope, hop: 1, runs: map[string]*protocol.Fold{}}
		for _, e := range slices.Concat(history, takenBack[:cut+1], readAll(subscribe(nodes[0]), scope, last.Cursor())) {
			r.apply(e.Event)
		}
		for _, sent := range stored {
			ended, err := db.Run(ctx, alice, sent.ID)
			if err == nil {
				err = r.differs(ended)
			}
			if err != nil {
				t.Errorf("cut off after %d entries: %v", cut+1, err)
			}
		}
	}
}
