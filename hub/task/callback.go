package task

import (
	"context"
	"time"
	"unicode/utf8"

	"github.com/larkpal/larkpal/protocol"
)

const (
	maxCallbackURL = 2048
	// maxDeliveries bounds the callbacks that one node has under way.
	maxDeliveries   = 32
	deliveryTimeout = 10 * time.Second
	recordTimeout   = 2 * time.Second
	// deliveryLease is when another node repeats an attempt that was never recorded.
	deliveryLease = 3 * deliveryTimeout

	// The pauses double from the first to the longest, so the attempts span about a day.
	firstPause   = time.Second
	longestPause = time.Hour
	maxAttempts  = 36
)

// Courier tells a task's callback URL how the task ended.
type Courier interface {
	// Deliver makes one attempt. Its error is logged and shown, so it must not quote the URL.
	Deliver(ctx context.Context, t *Task) error
}

// CallbackStatus is the stage of a callback. The values are stored.
type CallbackStatus string

// The stages of a callback.
const (
	CallbackPending   CallbackStatus = "pending"
	CallbackDelivered CallbackStatus = "delivered"
	CallbackFailed    CallbackStatus = "failed"
)

// Callback is where a task's end is reported. Its URL is empty if that is nowhere.
type Callback struct {
	URL      string
	Status   CallbackStatus
	Attempts int
	Error    string // of the last attempt
}

func checkCallbackURL(address string) error {
	if address == "" {
		return nil
	}
	if protocol.WebURL(address) == nil || len(address) > maxCallbackURL || !utf8.ValidString(address) {
		return invalid("the callback URL must be an http or https URL of at most %d bytes", maxCallbackURL)
	}
	return nil
}

func (m *Manager) deliverDue(ctx context.Context) error {
	for len(m.deliveries) < cap(m.deliveries) {
		t, err := m.store.ClaimCallback(ctx, deliveryLease)
		if t == nil {
			return err
		}
		m.deliveries <- struct{}{}
		m.workers.Go(func() {
			m.deliver(t)
			<-m.deliveries
			m.mayDeliver.Wake()
		})
	}
	return nil
}

func (m *Manager) deliver(t *Task) {
	attempt, cancel := context.WithTimeout(m.ctx, deliveryTimeout)
	defer cancel()
	c := Callback{Status: CallbackDelivered, Attempts: t.Callback.Attempts}
	if err := m.courier.Deliver(attempt, t); err != nil {
		if c.Status, c.Error = CallbackPending, err.Error(); c.Attempts >= maxAttempts {
			c.Status = CallbackFailed
		}
		m.log.Warn("callback not delivered", "task", t.ID, "attempt", c.Attempts, "status", c.Status, "error", err)
	}
	// An attempt that Close cut short is recorded too, so that the next need not wait out the lease.
	record, cancel := context.WithTimeout(context.WithoutCancel(m.ctx), recordTimeout)
	defer cancel()
	m.warn(m.store.RecordCallback(record, t.Key, c, pauseAfter(c.Attempts)), "callback not recorded")
}

func pauseAfter(attempts int) time.Duration {
	pause := firstPause
	for range attempts - 1 {
		pause = min(2*pause, longestPause)
	}
	return pause
}
