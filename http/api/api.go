// Package api is what all of LarkPal's HTTP handlers have in common: JSON in and out,
// errors, and request ids. A body is read within limits of size and shape, and a client
// learns no more of an error than its [*protocol.Error] says.
package api

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/larkpal/larkpal/hub/locale"
	"github.com/larkpal/larkpal/protocol"
)

// Handle adapts a handler that returns an error instead of writing one.
func Handle(log *slog.Logger, handler func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := handler(w, r); err != nil {
			WriteError(w, r, Explain(r.Context(), log, err))
		}
	}
}

// Explain returns what a client may know of err, and logs the cause if that is the server's fault.
func Explain(ctx context.Context, log *slog.Logger, err error) *protocol.Error {
	public := protocol.Public(err)
	if ours := public.Code == protocol.CodeInternal || public.Code == protocol.CodeUnavailable; ours && ctx.Err() == nil {
		log.ErrorContext(ctx, "request failed", "error", err)
	}
	return public
}

type fieldError struct {
	Field   string `json:"field"`
	Message string `json:"message"`
}

// WriteError answers with an error, in the language that the request prefers.
func WriteError(w http.ResponseWriter, r *http.Request, err *protocol.Error) {
	language := locale.Preferred(r.Header.Get("Accept-Language"))
	var fields []fieldError
	for _, f := range err.Fields {
		fields = append(fields, fieldError{f.Field, language.Say(f.Problem)})
	}
	WriteRefusal(w, err, struct {
		Code      protocol.Code `json:"code"`
		Message   string        `json:"message"`
		Errors    []fieldError  `json:"errors,omitempty"`
		RequestID string        `json:"requestId"`
	}{err.Code, language.Explain(err), fields, RequestID(r.Context())})
}

// WriteRefusal answers with an error's status and headers, and a body that describes it.
func WriteRefusal(w http.ResponseWriter, err *protocol.Error, body any) {
	if err.Code == protocol.CodeUnauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if err.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(err.RetryAfter))
	}
	WriteJSON(w, Status(err), body)
}

// WriteJSON answers with a value.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it fails only if the client has gone
}

// LiftWriteTimeout stops the server's write timeout, for work that has a limit of its own.
// resume gives the client that long to take the answer.
func LiftWriteTimeout(w http.ResponseWriter, answerTime time.Duration) (resume func()) {
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Time{}) // it fails only if the client has gone
	return func() { _ = control.SetWriteDeadline(time.Now().Add(answerTime)) }
}
