package redis

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/larkpal/larkpal/hub"
)

const (
	// roundChannels bounds the changes that a link sends before it waits for Redis.
	roundChannels = 1000
	// pingInterval is how often an otherwise idle link has a round.
	pingInterval = time.Second
)

var (
	errSilent   = errors.New("no answer to a ping")
	errRejoined = errors.New("this node had been taken for dead")
)

// link is one pub/sub connection. When that breaks the link ends, and its
// watches are placed anew.
//
// It works in rounds: some changes of subscription, then a ping. Redis answers
// in order, so at the pong every change has been confirmed or refused, and no
// confirmation can be mistaken for that of a later request.
type link struct {
	*Broker
	route   route
	pubsub  *goredis.PubSub
	end     context.CancelCauseFunc
	changed hub.Bell
	pong    hub.Bell
	heard   atomic.Bool // since it was last cleared

	// Guarded by watches.mu.
	carried map[string]*watch
	stale   map[string]struct{} // channels whose change Redis has not been sent
}

func (b *Broker) startLink(r route) *link {
	ctx, end := context.WithCancelCause(b.ctx)
	l := &link{
		Broker: b, route: r, pubsub: r.master.SSubscribe(ctx), end: end, changed: hub.NewBell(), pong: hub.NewBell(),
		carried: map[string]*watch{}, stale: map[string]struct{}{},
	}
	b.workers.Go(func() { l.run(ctx) })
	return l
}

// setLocked makes w the channel's watch, or gives the channel up if w is nil.
func (l *link) setLocked(channel string, w *watch) {
	if w == nil {
		delete(l.carried, channel)
	} else {
		l.carried[channel] = w
	}
	l.stale[channel] = struct{}{}
	l.changed.Wake()
}

// noRedial is for each use of an open PubSub. With a live context it would
// replace a broken connection unnoticed, and messages would be lost unannounced.
// A context that is cancelled stops it from dialling, but not from reading or writing.
var noRedial = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

func (l *link) run(ctx context.Context) {
	var reader sync.WaitGroup
	err := l.connect(ctx)
	if err == nil {
		reader.Go(func() { l.end(l.read()) })
		if err = l.write(ctx); l.ctx.Err() == nil {
			l.metrics.breaks.Inc()
		}
	}
	l.end(err)
	l.log.Debug("Redis pub/sub connection ended", "error", err)
	l.pubsub.Close()
	reader.Wait()

	l.watches.mu.Lock()
	defer l.watches.mu.Unlock()
	delete(l.watches.links, l.route)
	for _, w := range l.carried {
		l.watches.breakLocked(w)
	}
}

func (l *link) connect(ctx context.Context) error {
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := l.pubsub.Ping(bounded); err != nil {
		return err
	}
	_, err := l.pubsub.Receive(bounded)
	return err
}

// write does rounds until the link breaks.
func (l *link) write(ctx context.Context) error {
	for {
		select {
		case <-l.changed:
		case <-time.After(pingInterval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		l.heard.Store(false)
		added, removed := l.takeChanges()
		if err := l.request(added, removed); err != nil {
			return err
		}
		if err := l.awaitPong(ctx); err != nil {
			return err
		}
		l.settle(added)
	}
}

// awaitPong waits for as long as messages come, since the pong may be behind many.
func (l *link) awaitPong(ctx context.Context) error {
	for {
		select {
		case <-l.pong:
			return nil
		case <-time.After(patience):
			if !l.heard.Swap(false) {
				return errSilent
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (l *link) takeChanges() (added []*watch, removed []string) {
	l.watches.mu.Lock()
	defer l.watches.mu.Unlock()
	for channel := range l.stale {
		if len(added)+len(removed) == roundChannels {
			l.changed.Wake()
			break
		}
		delete(l.stale, channel)
		if w := l.carried[channel]; w != nil {
			added = append(added, w)
		} else {
			removed = append(removed, channel)
		}
	}
	return added, removed
}

// request sends one round.
func (l *link) request(added []*watch, removed []string) error {
	perCommand := roundChannels
	if l.cluster != nil {
		perCommand = 1 // the channels of a command must share a slot
	}
	channels := make([]string, len(added))
	for i, w := range added {
		channels[i] = w.channel
	}
	for some := range slices.Chunk(channels, perCommand) {
		if err := l.pubsub.SSubscribe(noRedial, some...); err != nil {
			return err
		}
	}
	for some := range slices.Chunk(removed, perCommand) {
		if err := l.pubsub.SUnsubscribe(noRedial, some...); err != nil {
			return err
		}
	}
	return l.pubsub.Ping(noRedial)
}

// settle acts on what Redis made of a round's subscriptions.
func (l *link) settle(added []*watch) {
	var resumed []*watch
	l.watches.mu.Lock()
	for _, w := range added {
		switch {
		case w.link != l || w.live:
		case !w.subscribed:
			l.watches.breakLocked(w)
		default:
			if w.released && !w.signals {
				resumed = append(resumed, w)
			}
			w.live = true
			w.releaseLocked()
		}
	}
	l.watches.mu.Unlock()
	for _, w := range resumed {
		l.receiver.Rewatched(w.user)
	}
}

// read hands messages to the Receiver until the link breaks.
func (l *link) read() error {
	for {
		reply, err := l.pubsub.Receive(noRedial)
		l.heard.Store(true)
		switch reply := reply.(type) {
		case *goredis.Message:
			l.deliver(reply)
		case *goredis.Subscription:
			l.note(reply.Channel, reply.Kind == "ssubscribe")
		case *goredis.Pong:
			l.pong.Wake()
		default:
			if _, refused := errors.AsType[goredis.Error](err); !refused {
				return err
			}
			l.refused(err)
		}
	}
}

func (l *link) deliver(m *goredis.Message) {
	if sentBy(m.Payload, l.id) {
		return
	}
	l.watches.mu.Lock()
	w := l.carried[m.Channel]
	l.watches.mu.Unlock()
	if w == nil {
		return
	}
	if w.signals {
		l.receiver.Signalled(m.Payload)
	} else if e, err := openEnvelope(m.Payload); err == nil {
		l.receiver.Receive(w.user, e)
	} else {
		l.metrics.malformed.Inc()
	}
}

// note records a change that Redis reports. It unsubscribes a live watch when its slot moves.
func (l *link) note(channel string, subscribed bool) {
	l.watches.mu.Lock()
	defer l.watches.mu.Unlock()
	if w := l.carried[channel]; w != nil {
		if w.subscribed = subscribed; w.live && !subscribed {
			l.watches.breakLocked(w)
		}
	}
}
