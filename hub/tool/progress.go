package tool

import (
	"context"

	"github.com/larkpal/larkpal/protocol"
)

type progressKey struct{}

// WithProgress returns a context for a call whose progress goes to report, which must not block.
func WithProgress(ctx context.Context, report func(protocol.Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// Progress returns the function by which a call says how far it has got. It is never nil.
func Progress(ctx context.Context) func(protocol.Progress) {
	if report, ok := ctx.Value(progressKey{}).(func(protocol.Progress)); ok {
		return report
	}
	return func(protocol.Progress) {}
}
