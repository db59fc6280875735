package v1

import (
	"context"
	"mime"
	"strconv"
	"strings"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/sse"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

var runView = sse.View{Dialect: protocol.REST, OneRun: true}

// Streaming reports whether the caller wants Server-Sent Events. The query
// decides, or else the body's field, or else the first type that the caller accepts.
func (r *request) Streaming(field *bool) (bool, error) {
	if given := r.URL.Query().Get("stream"); given != "" {
		wanted, err := strconv.ParseBool(given)
		if err != nil {
			return false, protocol.Errorf(protocol.CodeInvalid, "stream must be true or false").At("stream", given)
		}
		return wanted, nil
	}
	if field != nil {
		return *field, nil
	}
	first, _, _ := strings.Cut(r.Header.Get("Accept"), ",")
	accepted, _, _ := mime.ParseMediaType(first)
	return accepted == "text/event-stream", nil
}

// submit stores a prompt of the caller's and sees its run through. If streaming is set,
// it answers the request with the run's events, and returns nil. Otherwise it returns the
// run when that has ended, however long it takes. A caller who leaves does not cancel the run.
func (a *API) submit(r *request, runs *run.Manager, s run.Submission, streaming bool) (ended *protocol.Run, err error) {
	err = a.follow(r, runs, s, func(ctx context.Context, stream *sse.Stream, started *protocol.Run) (err error) {
		switch {
		case streaming:
			stream.Serve(ctx, r.TakeOver(), r.Request, runView)
		case started.Status.Ended():
			ended = started
		default:
			if err = stream.Await(ctx, r.w, func(e *protocol.Event) bool { return e.Kind == protocol.KindEnd }); err == nil {
				ended, err = runs.Run(ctx, r.Caller.User(), started.ID)
			}
		}
		return err
	})
	return ended, err
}

// follow stores a prompt of the caller's, and lends its run and a stream of it to watch.
func (a *API) follow(r *request, runs *run.Manager, s run.Submission, watch func(context.Context, *sse.Stream, *protocol.Run) error) error {
	ctx, stop := a.Auth.UntilRevoked(r.Context(), r.Caller)
	defer stop()
	s.Toll = a.Limits.Toll(r.Caller, r.w.Header())
	stream, started, err := a.Streams.Submit(ctx, runs, r.Caller, r.Header, s)
	if err != nil {
		return err
	}
	defer stream.Close()
	r.w.Header().Set(api.ConversationHeader, started.Conversation)
	r.w.Header().Set(api.RunHeader, started.ID)
	if err = watch(ctx, stream, started); err != nil && a.Auth.Revoked(r.Caller) {
		err = protocol.Errorf(protocol.CodeUnauthenticated, "the token was revoked")
	}
	return err
}
