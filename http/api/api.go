// Package api is what all of LarkPal's HTTP handlers have in common: JSON in
// and out, errors, and request ids.
package api

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/larkpal/larkpal/http/budget"
	"github.com/larkpal/larkpal/hub/locale"
	"github.com/larkpal/larkpal/protocol"
)

// Bounds on the bytes of a request.
const (
	MaxBody = 1 << 20
	// MaxChatBody is for a prompt with its attachments in base64, and for any WebSocket frame.
	MaxChatBody = 16 << 20
)

// Bounds on a request's JSON.
const (
	MaxDepth = 100
	// MaxValues is as many as fit in MaxBody. A larger body is for long strings: as values it would take a hundred times its size.
	MaxValues = MaxBody / 2
)

// drainTime is how long the rest of an oversized body is read and dropped.
const drainTime = 3 * time.Second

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

// ReadBody returns a request's body, if it has at most limit bytes.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int) ([]byte, error) {
	if r.ContentLength <= int64(limit) {
		body, err := budget.ReadAll(r.Context(), io.LimitReader(r.Body, int64(limit)+1))
		if refusal, ok := errors.AsType[*protocol.Error](err); ok {
			Drain(w, r)
			return nil, refusal
		}
		if err != nil {
			return nil, protocol.Errorf(protocol.CodeInvalid, "the request body was cut off")
		}
		if len(body) <= limit {
			return body, nil
		}
	}
	Drain(w, r)
	return nil, protocol.TooLarge("a request", limit)
}

// Drain drops the rest of a body, for a short while. A client that is still writing would get a reset in place of a refusal.
func Drain(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Expect") == "" && http.NewResponseController(w).SetReadDeadline(time.Now().Add(drainTime)) == nil {
		_, _ = io.Copy(io.Discard, r.Body)
	}
}

// ReadJSON decodes a body of at most MaxBody bytes. An empty one leaves value as it is.
func ReadJSON(w http.ResponseWriter, r *http.Request, value any) error {
	return ReadLargeJSON(w, r, value, MaxBody)
}

// ReadLargeJSON is ReadJSON with another limit.
func ReadLargeJSON(w http.ResponseWriter, r *http.Request, value any, limit int) error {
	body, err := ReadBody(w, r, limit)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	return DecodeJSON(body, value)
}

// DecodeJSON is json.Unmarshal with errors that are meant for a client.
func DecodeJSON(data []byte, value any) error {
	if !utf8.Valid(data) {
		return protocol.Errorf(protocol.CodeInvalid, "the request is not UTF-8") // decoding would garble it in silence
	}
	if err := checkShape(data); err != nil {
		return err
	}
	err := json.Unmarshal(data, value)
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil:
		return nil
	case errors.As(err, new(base64.CorruptInputError)):
		return protocol.Errorf(protocol.CodeInvalid, "a file's content is not base64: %v", err)
	case isMistyped && mistyped.Field == "":
		return protocol.Errorf(protocol.CodeInvalid, "the request must be a JSON object")
	case isMistyped:
		return protocol.Errorf(protocol.CodeInvalid, "%s has the wrong type", mistyped.Field[strings.LastIndex(mistyped.Field, ".")+1:])
	default:
		return protocol.Errorf(protocol.CodeInvalid, "malformed JSON: %v", err)
	}
}

func checkShape(data []byte) error {
	depth, values, quoted := 0, 0, false
	for i := 0; i < len(data) && depth <= MaxDepth && values <= MaxValues; i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
			values++
		case c == ',':
			values++
		case c == ']' || c == '}':
			depth--
		}
	}
	switch {
	case depth > MaxDepth:
		return protocol.Errorf(protocol.CodeInvalid, "JSON can be nested at most %d deep", MaxDepth)
	case values > MaxValues:
		return protocol.Errorf(protocol.CodeInvalid, "JSON can have at most %d values", MaxValues)
	}
	return nil
}
