package workflow

import (
	"context"
	"strings"
)

// listener streams what a model writes as a node's progress, and keeps it.
type listener struct {
	step *step
	stop context.CancelCauseFunc
	text strings.Builder
}

// listen returns a context that ends if the model writes too much.
func (st *step) listen(ctx context.Context) (context.Context, *listener) {
	ctx, stop := context.WithCancelCause(ctx)
	return ctx, &listener{step: st, stop: stop}
}

func (l *listener) Text(delta string) {
	if l.text.Len()+len(delta) > MaxValue {
		l.stop(final{errValueSize})
		return
	}
	l.text.WriteString(delta)
	l.step.progress(delta)
}

func (*listener) Thinking(string) {}

func (*listener) Call(string, string) func(string) { return func(string) {} }
