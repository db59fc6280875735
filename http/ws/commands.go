package ws

import (
	"cmp"
	"context"
	"time"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// commandTimeout bounds the reads that one frame causes.
const commandTimeout = 10 * time.Second

// command is a client's frame. Each type uses some of the fields.
type command struct {
	Type      string `json:"type"`
	RequestID string `json:"request_id"`
	Data      struct {
		Conversation string `json:"conversation_id"`
		Run          string `json:"run_id"`
		Cursor       string `json:"cursor"`

		Approval string            `json:"approval_id"`
		Allow    *bool             `json:"allow"`
		Answers  map[string]string `json:"answers"`

		Message     string       `json:"message"`
		Channel     string       `json:"channel"`
		OnBusy      run.OnBusy   `json:"on_busy"`
		Key         string       `json:"idempotency_key"`
		Agent       string       `json:"agent_id"`
		Attachments []attachment `json:"attachments"`
		Options     struct {
			MaxTurns     int     `json:"max_turns"`
			Model        string  `json:"model"`
			MaxBudgetUSD float64 `json:"max_budget_usd"`
			Scenario     string  `json:"scenario"`
		} `json:"options"`
	} `json:"data"`
}

type attachment struct {
	Name string `json:"name"`
	Data []byte `json:"content_base64"`
}

// handle carries out one frame, or tells the client why not.
func (so *socket) handle(frame []byte) {
	var c command
	err := api.DecodeJSON(frame, &c)
	if badID := run.CheckName("request_id", c.RequestID); badID != nil {
		c.RequestID, err = "", badID
	}
	if err == nil && c.Type == protocol.FramePong || !so.authorised() {
		return
	}
	ctx, cancel := context.WithTimeout(so.server.ctx, commandTimeout)
	defer cancel()
	ctx = api.WithRequestID(ctx, cmp.Or(c.RequestID, protocol.NewID(protocol.RequestPrefix)))
	if err == nil {
		err = so.dispatch(ctx, &c)
	}
	if err != nil {
		so.reply(protocol.RefusalFrame(c.RequestID, api.Explain(ctx, so.server.Log, err)))
	}
	so.Wake() // for what a change of subscription has set aside
}

// authorised is false for frames that arrive while a socket is being closed for its token.
func (so *socket) authorised() bool {
	return time.Now().Before(so.caller.Until) && !so.server.Auth.Revoked(so.caller)
}

func (so *socket) dispatch(ctx context.Context, c *command) error {
	c.Data.Conversation = cmp.Or(c.Data.Conversation, so.conversation)
	switch c.Type {
	case protocol.FrameSend:
		return so.send(ctx, c)
	case protocol.FrameApprove:
		_, err := so.server.Runs.Decide(ctx, so.caller.User(), c.Data.Approval, run.Reply{
			Allow: c.Data.Allow, Answers: c.Data.Answers, Channel: cmp.Or(c.Data.Channel, so.channel),
		})
		return err
	case protocol.FrameWatchLive, protocol.FrameUnwatchLive:
		so.watchLive(c.Type == protocol.FrameWatchLive)
		return nil
	case protocol.FrameCancel, protocol.FrameSubscribe, protocol.FrameUnsubscribe:
	default:
		return protocol.Errorf(protocol.CodeInvalid, "unknown frame type %.64q", c.Type)
	}
	scope := hub.Scope{Conversation: c.Data.Conversation}
	if scope.Conversation == "" {
		return protocol.Errorf(protocol.CodeInvalid, "conversation_id is required")
	}
	if c.Type == protocol.FrameCancel {
		_, err := so.server.Runs.Cancel(ctx, run.Cancellation{User: so.caller.User(), Conversation: scope.Conversation, Run: c.Data.Run})
		return err
	}
	if err := so.server.Runs.CheckWatch(ctx, so.caller.User(), scope, so.channel); err != nil {
		return err
	}
	if c.Type == protocol.FrameUnsubscribe {
		return so.sub.Ignore(scope.Conversation)
	}
	return so.sub.Follow(scope, c.Data.Cursor)
}

// send submits a prompt, and makes sure that its sender gets the run.
func (so *socket) send(ctx context.Context, c *command) error {
	if err := so.server.Limits.Admit(ctx, so.caller, nil); err != nil {
		return err
	}
	if scope := (hub.Scope{Conversation: c.Data.Conversation}); scope.Conversation != "" && !so.sub.Follows(scope.Conversation) {
		if err := so.server.Runs.CheckWatch(ctx, so.caller.User(), scope, so.channel); err != nil {
			return err
		}
		if err := so.sub.Follow(scope, ""); err != nil {
			return err
		}
	}
	files, options := make([]run.File, len(c.Data.Attachments)), c.Data.Options
	for i, a := range c.Data.Attachments {
		files[i] = run.File(a)
	}
	receipt, err := so.server.Runs.Submit(ctx, run.Submission{
		User: so.caller.User(), Conversation: c.Data.Conversation, OnBusy: c.Data.OnBusy, Key: c.Data.Key, Files: files, Admin: so.caller.IsAdmin(),
		Toll: so.server.Limits.Toll(so.caller, nil),
		Prompt: protocol.Prompt{
			Text: c.Data.Message, Channel: cmp.Or(c.Data.Channel, so.channel), RequestID: api.RequestID(ctx), UserID: so.caller.UserID,
			Options: protocol.Options{
				Agent: c.Data.Agent, MaxTurns: options.MaxTurns, Model: options.Model, MaxBudgetUSD: options.MaxBudgetUSD, Scenario: options.Scenario,
			},
		},
	})
	if err != nil {
		return err
	}
	if receipt.Repeated {
		return so.sub.Recap(receipt.Run, api.RequestID(ctx))
	}
	so.paidUntil -= framePause
	return nil
}
