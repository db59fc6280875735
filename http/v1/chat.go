package v1

import (
	"cmp"
	"context"
	"net/http"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// apiChannel is the channel of a prompt that comes through this API and names none.
const apiChannel = "api"

type chatRequest struct {
	Conversation string           `json:"conversation_id" required:"false" doc:"Without it, a new conversation begins."`
	Message      string           `json:"message"`
	Stream       *bool            `json:"stream" required:"false"`
	Channel      string           `json:"channel" required:"false"`
	OnBusy       run.OnBusy       `json:"on_busy" required:"false" enum:"queue,reject,interrupt"`
	Attachments  []chatAttachment `json:"attachments" required:"false"`
}

type chatAttachment struct {
	Name string `json:"name"`
	Data []byte `json:"content_base64"`
}

type chatAnswerView struct {
	Message string `json:"message_id"`
	MessageView
}

// AddChat adds the route that sends a message to an agent.
func (a *API) AddChat(runs *run.Manager) {
	op := operation{
		Method: http.MethodPost, Path: agentPath + "/chat", Alias: agentPath + "/actions/chat", ID: "chat", Summary: "Send a message to an agent",
		Role: auth.RoleUser, MaxBody: api.MaxChatBody, Streams: true,
		Codes: append([]protocol.Code{protocol.CodeAgentNotFound, protocol.CodeAgentModel}, modelCodes...),
	}
	handle(a, op, func(_ context.Context, r *request, body chatRequest) (chatAnswerView, error) {
		streaming, err := r.Streaming(body.Stream)
		if err != nil {
			return chatAnswerView{}, err
		}
		ended, err := a.submit(r, runs, body.submission(r.Var("agent_id")), streaming)
		if ended == nil {
			return chatAnswerView{}, err
		}
		if failure := ended.Answer.Outcome.Error; failure != nil {
			return chatAnswerView{}, failure
		}
		answer := newMessageView(ended, protocol.RoleAssistant)
		return chatAnswerView{answer.ID, answer}, nil
	})
}

func (c chatRequest) submission(agent string) run.Submission {
	files := make([]run.File, len(c.Attachments))
	for i, attached := range c.Attachments {
		files[i] = run.File(attached)
	}
	return run.Submission{
		Conversation: c.Conversation, OnBusy: c.OnBusy, Files: files,
		Prompt: protocol.Prompt{Text: c.Message, Channel: cmp.Or(c.Channel, apiChannel), Options: protocol.Options{Agent: agent}},
	}
}
