package sse

import (
	"slices"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/locale"
	"github.com/larkpal/larkpal/protocol"
)

// View is how a stream shows events.
type View struct {
	Dialect protocol.Dialect
	Hide    []protocol.Kind
	// OneRun ends the stream with the first end of a run.
	OneRun bool
}

// renderer is a View for one client.
type renderer struct {
	View
	language locale.Language
}

// each passes on the bytes of the entries that are shown, and reports whether the view has ended.
func (r *renderer) each(entries []*hub.Entry, write func([]byte)) (over bool) {
	for _, e := range entries {
		if !slices.Contains(r.Hide, e.Event.Kind) {
			write(r.encode(e))
		}
		if r.OneRun && e.Event.Kind == protocol.KindEnd {
			return true
		}
	}
	return false
}

// encode returns the bytes that all subscribers share, unless they would be an error in another language.
func (r *renderer) encode(e *hub.Entry) []byte {
	if e.Event.Kind != protocol.KindError || r.language == locale.English {
		return e.Encoded(r.Dialect)
	}
	event, outcome, failure := *e.Event, *e.Event.Outcome, *e.Event.Outcome.Error
	event.Outcome, outcome.Error, failure.Message = &outcome, &failure, r.language.Explain(&failure)
	return r.Dialect.Encode(&event, e.Cursor())
}
