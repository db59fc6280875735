package openai

import (
	"context"
	"errors"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// keepAliveFactor is how many stall timeouts may pass between tokens. By default
// that outlasts the ten minutes for which DeepSeek queues a request under load.
const keepAliveFactor = 5

var errStalled = errors.New("stalled")

// watchdog ends a request whose answer has stopped coming.
type watchdog struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timeout time.Duration

	silence  *time.Timer // put off by any line
	progress *time.Timer // put off by a token
}

func watch(ctx context.Context, timeout time.Duration) (context.Context, *watchdog) {
	ctx, cancel := context.WithCancelCause(ctx)
	stall := func() { cancel(errStalled) }
	return ctx, &watchdog{
		ctx: ctx, cancel: cancel, timeout: timeout,
		silence: time.AfterFunc(timeout, stall), progress: time.AfterFunc(keepAliveFactor*timeout, stall),
	}
}

func (w *watchdog) sawLine()  { w.silence.Reset(w.timeout) }
func (w *watchdog) sawToken() { w.progress.Reset(keepAliveFactor * w.timeout) }

// endWithin limits what is left of a stream that has no more tokens to give.
func (w *watchdog) endWithin(d time.Duration) { w.progress.Reset(d) }

// explain replaces a failure that the watchdog itself caused.
func (w *watchdog) explain(f *failure) *failure {
	if f != nil && errors.Is(context.Cause(w.ctx), errStalled) {
		return &failure{code: protocol.CodeModelUnreachable, summary: protocol.Phrasef("the model stopped responding")}
	}
	return f
}

func (w *watchdog) stop() {
	w.silence.Stop()
	w.progress.Stop()
	w.cancel(nil)
}
