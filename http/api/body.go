package api

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/larkpal/larkpal/http/budget"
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
	maxDepth = 100
	// maxValues is as many as fit in MaxBody. A larger body is for long strings: as values it would take a hundred times its size.
	maxValues = MaxBody / 2
)

// drainTime is how long the rest of an oversized body is read and dropped.
const drainTime = 3 * time.Second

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
	for i := 0; i < len(data) && depth <= maxDepth && values <= maxValues; i++ {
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
	case depth > maxDepth:
		return protocol.Errorf(protocol.CodeInvalid, "JSON can be nested at most %d deep", maxDepth)
	case values > maxValues:
		return protocol.Errorf(protocol.CodeInvalid, "JSON can have at most %d values", maxValues)
	}
	return nil
}
