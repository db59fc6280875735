package rest

import (
	"context"
	"fmt"
	"log/slog"
)

// SDKLog passes the SDK's warnings to a log, if it has one. The SDK's lower levels quote messages.
type SDKLog struct{ *slog.Logger }

// Debug does nothing.
func (SDKLog) Debug(context.Context, ...any) {}

// Info does nothing.
func (SDKLog) Info(context.Context, ...any) {}

// Warn logs at the debug level: what matters also comes as an error.
func (l SDKLog) Warn(ctx context.Context, args ...any) {
	if l.Logger != nil {
		l.DebugContext(ctx, "Feishu's SDK warns", "warning", fmt.Sprint(args...))
	}
}

// Error is as Warn.
func (l SDKLog) Error(ctx context.Context, args ...any) { l.Warn(ctx, args...) }
