package v1

import (
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/hub/locale"
	"github.com/larkpal/larkpal/protocol"
)

type envelope[T any] struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    T      `json:"data"`
}

type failure struct {
	Code          protocol.Code `json:"code"`
	Message       string        `json:"message"`
	Errors        []fieldError  `json:"errors" nullable:"false"`
	RequestID     string        `json:"request_id"`
	Documentation string        `json:"documentation_url"`
}

type fieldError struct {
	Field    string `json:"field"`
	Message  string `json:"message"`
	Rejected any    `json:"rejected_value"`
}

// errorPage lists the codes.
const errorPage = "https://github.com/larkpal/larkpal/blob/main/docs/api.md#errors"

// WriteError answers with an error, in the language that the request prefers.
func WriteError(w http.ResponseWriter, r *http.Request, err *protocol.Error) {
	language := locale.Preferred(r.Header.Get("Accept-Language"))
	body := failure{err.Code, language.Explain(err), make([]fieldError, len(err.Fields)), api.RequestID(r.Context()), errorPage}
	for i, f := range err.Fields {
		body.Errors[i] = fieldError{f.Field, language.Say(f.Problem), f.Rejected}
	}
	w.Header().Set("Content-Language", string(language))
	api.WriteRefusal(w, err, body)
}

// Time is a time as clients see it. The zero Time is null.
type Time time.Time

// MarshalJSON implements [encoding/json.Marshaler].
func (t Time) MarshalJSON() ([]byte, error) {
	if time.Time(t).IsZero() {
		return []byte("null"), nil
	}
	return []byte(`"` + protocol.WireTime(time.Time(t)) + `"`), nil
}

// Schema implements [huma.SchemaProvider]. A field that may be zero has the tag nullable:"true".
func (Time) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Format: "date-time"}
}
