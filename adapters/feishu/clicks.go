package feishu

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/larksuite/oapi-sdk-go/v3/event/dispatcher/callback"

	"github.com/larkpal/larkpal/adapters/feishu/card"
	"github.com/larkpal/larkpal/adapters/feishu/ledger"
	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/hub/locale"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

type clickAnswer = callback.CardActionTriggerResponse

type click struct {
	Operator struct {
		Tenant string `json:"tenant_key"`
		OpenID string `json:"open_id"`
	}
	Action struct {
		Value card.Button
		Form  map[string]any `json:"form_value"`
	}
}

// words is something to say, in any voice.
type words func(card.Voice) string

func either(english, chinese string) words {
	return func(v card.Voice) string { return v.Say(english, chinese) }
}

var (
	toastNotYours = either("Only the person who asked can do that.", "只有提问者本人可以操作。")
	toastLate     = either("This request has already been answered, or has expired.", "该请求已被处理或已过期。")
)

// takeClick acts as whoever clicked, so the hub refuses all but the run's own user.
// It answers with a toast; the card is for its writer to change.
func (b *Bot) takeClick(ctx context.Context, e *envelope) (*clickAnswer, error) {
	var c click
	if err := json.Unmarshal(e.Event, &c); err != nil {
		return nil, protocol.Errorf(protocol.CodeInvalid, "malformed JSON: %v", err)
	}
	user := protocol.User{Tenant: cmp.Or(c.Operator.Tenant, e.Header.Tenant), OpenID: c.Operator.OpenID}
	var said words
	_, err := b.vet(ctx, ledger.Place{User: user})
	switch action := c.Action.Value.Action; {
	case err != nil:
	case action == card.Stop:
		said, err = b.stopRun(ctx, run.Cancellation{User: user, Conversation: c.Action.Value.Conversation, Run: c.Action.Value.Run})
	case action == card.Allow, action == card.Deny:
		said, err = b.decide(ctx, user, c)
	default:
		return new(clickAnswer), nil
	}
	switch {
	case errors.Is(err, errBarred), protocol.HasCode(err, protocol.CodeNotFound):
		said = toastNotYours
	case protocol.HasCode(err, protocol.CodeConflict):
		said = toastLate
	case err != nil:
		public := api.Explain(ctx, b.cfg.Log, err)
		said = func(v card.Voice) string { return v.Explain(public) }
	}
	return &clickAnswer{Toast: &callback.Toast{
		Type: "info", Content: said(b.voice("")),
		I18nContent: map[string]string{"zh_cn": said(b.voice(locale.Chinese)), "en_us": said(b.voice(locale.English))},
	}}, nil
}

var nothingToStop = either("There is nothing to stop.", "当前没有正在进行的回答。")

func (b *Bot) stopRun(ctx context.Context, c run.Cancellation) (words, error) {
	stopped, err := b.cfg.Runs.Cancel(ctx, c)
	if stopped == "" {
		return nothingToStop, err
	}
	return either("Stopping.", "正在停止。"), nil
}

func (b *Bot) decide(ctx context.Context, user protocol.User, c click) (words, error) {
	button := c.Action.Value
	d, err := b.cfg.Store.OpenDelivery(ctx, button.Delivery)
	switch {
	case d == nil || d.Requests[button.Approval] == nil:
		return toastLate, err
	case d.Place.User != user:
		return toastNotYours, nil
	}
	reply := run.Reply{Allow: new(button.Action == card.Allow), Channel: run.FeishuChannel}
	if questions := d.Requests[button.Approval].Approval.Questions; *reply.Allow && len(questions) > 0 {
		reply.Answers = card.Answers(questions, c.Action.Form)
		for _, q := range questions {
			if reply.Answers[q.Text] == "" {
				return either("Please answer every question.", "请回答所有问题。"), nil
			}
		}
	}
	_, err = b.cfg.Runs.Decide(ctx, user, button.Approval, reply)
	return either("Got it.", "已收到。"), err
}
