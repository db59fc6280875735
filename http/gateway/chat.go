package gateway

import (
	"cmp"
	"context"
	"net/http"

	"github.com/gorilla/mux"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/sse"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

var (
	answerView = sse.View{Dialect: protocol.Gateway, Hide: []protocol.Kind{protocol.KindPrompt, protocol.KindStart}, OneRun: true}
	feedView   = sse.View{Dialect: protocol.Gateway}
)

func (g *Gateway) stream(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	var body struct {
		Session     string     `json:"session_id"`
		Prompt      string     `json:"prompt"`
		Channel     string     `json:"channel"`
		OnBusy      run.OnBusy `json:"onBusy"`
		OnBusySnake run.OnBusy `json:"on_busy"`
		Agent       string     `json:"agentId"`
		AgentSnake  string     `json:"agent_id"`
		// Events spell it this way. Ignoring it would start a new session in silence.
		SessionCamel string        `json:"sessionId"`
		Options      promptOptions `json:"options"`
		Attachments  files         `json:"attachments"`
	}
	if err := api.ReadLargeJSON(w, r, &body, api.MaxChatBody); err != nil {
		return err
	}
	ctx, stop := g.Auth.UntilRevoked(r.Context(), caller)
	defer stop()
	options := body.Options.options()
	options.Agent = cmp.Or(body.Agent, body.AgentSnake)
	stream, started, err := g.Streams.Submit(ctx, g.Runs, caller, r.Header, run.Submission{
		Conversation: cmp.Or(body.Session, body.SessionCamel), OnBusy: cmp.Or(body.OnBusy, body.OnBusySnake), Files: body.Attachments.files(),
		Prompt: protocol.Prompt{Text: body.Prompt, Channel: body.Channel, Options: options}, Toll: g.Limits.Toll(caller, w.Header()),
	})
	if err != nil {
		return err
	}
	defer stream.Close()
	w.Header().Set(api.ConversationHeader, started.Conversation)
	w.Header().Set(api.RunHeader, started.ID)
	stream.Serve(ctx, w, r, answerView)
	return nil
}

func (g *Gateway) events(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	ctx, cancel := context.WithDeadline(r.Context(), caller.Until)
	defer cancel()
	ctx, stop := g.Auth.UntilRevoked(ctx, caller)
	defer stop()
	query := r.URL.Query()
	scope, channel := hub.Scope{Conversation: query.Get("session_id")}, cmp.Or(query.Get("channel"), run.DefaultChannel)
	if err := g.Runs.CheckWatch(ctx, caller.User(), scope, channel); err != nil {
		return err
	}
	stream, err := g.Streams.Open(ctx, caller.User(), channel)
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := stream.Follow(scope, cmp.Or(r.Header.Get(api.ResumeHeader), query.Get("cursor"))); err != nil {
		return err
	}
	stream.Serve(ctx, w, r, feedView)
	return nil
}

func (g *Gateway) cancel(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	var body struct {
		Run string `json:"runId"`
		// Ignoring this spelling would cancel another run than the one meant.
		RunSnake string `json:"run_id"`
	}
	if err := api.ReadJSON(w, r, &body); err != nil {
		return err
	}
	stopped, err := g.Runs.Cancel(r.Context(), run.Cancellation{
		User: caller.User(), Conversation: mux.Vars(r)["id"], Run: cmp.Or(body.Run, body.RunSnake), Key: r.Header.Get(api.IdempotencyHeader),
	})
	if err != nil {
		return err
	}
	api.WriteJSON(w, http.StatusOK, map[string]any{"cancelled": stopped != "", "runId": protocol.OrNull(stopped)})
	return nil
}

func (g *Gateway) approve(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	var body struct {
		Allow   *bool             `json:"allow"`
		Answers map[string]string `json:"answers"`
		Channel string            `json:"channel"`
	}
	if err := api.ReadJSON(w, r, &body); err != nil {
		return err
	}
	decision, err := g.Runs.Decide(r.Context(), caller.User(), mux.Vars(r)["id"], run.Reply{
		Allow: body.Allow, Answers: body.Answers, Channel: body.Channel, Repeatable: r.Header.Get(api.IdempotencyHeader) != "",
	})
	if err != nil {
		return err
	}
	api.WriteJSON(w, http.StatusOK, decision)
	return nil
}
