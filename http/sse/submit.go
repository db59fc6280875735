package sse

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/budget"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// answerTimeout is how long a client that has waited for a run has to read the answer.
const answerTimeout = 2 * time.Minute

// Submit stores a prompt as the caller's, and returns its run with a stream that follows it.
// A request that repeats an Idempotency-Key gets the first run, from its Last-Event-ID on.
func (s *Server) Submit(ctx context.Context, runs *run.Manager, caller auth.Caller, header http.Header, prompt run.Submission) (*Stream, *protocol.Run, error) {
	prompt.User, prompt.Admin, prompt.Key = caller.User(), caller.IsAdmin(), header.Get(api.IdempotencyHeader)
	prompt.Prompt.UserID, prompt.Prompt.RequestID = caller.UserID, api.RequestID(ctx)
	// Subscribing first means that no delta is missed, and no prompt is stored and then refused.
	stream, err := s.Open(ctx, prompt.User, "")
	if err != nil {
		return nil, nil, err
	}
	from := stream.Now()
	receipt, err := runs.Submit(ctx, prompt)
	budget.Release(ctx)
	if err == nil {
		if receipt.Repeated {
			from = header.Get(api.ResumeHeader)
		}
		err = stream.Follow(hub.Scope{Conversation: receipt.Run.Conversation, Run: receipt.Run.ID}, from)
	}
	if err != nil {
		stream.Close()
		return nil, nil, err
	}
	return stream, receipt.Run, nil
}

// Await sends nothing, and returns when the stream has had such an event. The server's
// write timeout does not run meanwhile, so w can still be answered.
func (st *Stream) Await(ctx context.Context, w http.ResponseWriter, wanted func(*protocol.Event) bool) error {
	defer api.LiftWriteTimeout(w, answerTimeout)()

	var entries []*hub.Entry
	for closing := false; ; clear(entries) {
		var err error
		entries, err = st.Read(ctx, entries[:0])
		switch {
		case err != nil, slices.ContainsFunc(entries, func(e *hub.Entry) bool { return wanted(e.Event) }):
			return err
		case len(entries) > 0:
			continue
		case closing:
			return protocol.Errorf(protocol.CodeUnavailable, "this node is shutting down, but the run is kept: repeat the request with its Idempotency-Key")
		}
		select {
		case <-st.woken:
		case <-st.server.closing:
			closing = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
