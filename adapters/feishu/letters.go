package feishu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/larkpal/larkpal/adapters/feishu/card"
	"github.com/larkpal/larkpal/adapters/feishu/ledger"
	"github.com/larkpal/larkpal/adapters/feishu/rest"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/locale"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// maxPostponed makes about ten minutes of trying to read a letter.
	maxPostponed = 24
	quoteBudget  = 16 << 10
)

// reading is the work on one letter. All of it can be repeated with the same outcome.
type reading struct {
	*Bot
	card.Voice
	letter ledger.Letter
	seat   *ledger.Seat // nil until the letter is known to be for the bot
	self   string
}

// read closes a letter, or postpones it.
func (b *Bot) read(ctx context.Context, l ledger.Letter) {
	r := &reading{Bot: b, letter: l}
	reply, err := r.answer(ctx)
	if ctx.Err() != nil {
		return
	}
	public, isPublic := errors.AsType[*protocol.Error](err)
	passing := err != nil && (!isPublic || public.Code == protocol.CodeUnavailable)
	if err != nil && (l.Postponed == 0 || !passing) {
		b.cfg.Log.WarnContext(ctx, "a Feishu message is not answered", "message", l.ID, "will_retry", passing, "error", err)
	}
	if passing && l.Postponed < maxPostponed {
		err = b.cfg.Store.PostponeLetter(ctx, l.ID, b.backoff(l.Postponed))
	} else {
		if err != nil && r.seat != nil {
			reply = r.notice(r.apology(err))
		}
		err = b.cfg.Store.CloseLetter(ctx, l.ID, reply)
	}
	if err != nil {
		hub.Sleep(ctx, b.cfg.Timing.Second) // it is next in line again
	}
}

func (r *reading) apology(err error) string {
	text := r.Say("I could not take that message: %s", "无法处理这条消息：%s", r.Explain(err))
	if code := protocol.Public(err).Code; protocol.CodeAgentNotFound <= code && code <= protocol.CodeAgentTemplate {
		text += r.Say("\n/agent lists the others, and /agent default goes without one.", "\n发送 /agent 查看其他智能体，或发送 /agent default 恢复默认。")
	}
	return text
}

// answer returns the reply to the letter, or nil if it is not for the bot.
func (r *reading) answer(ctx context.Context) (reply *ledger.Delivery, err error) {
	l := r.letter
	if l.Place.Group != "" {
		if r.self, err = r.Bot.self(ctx); err != nil {
			return nil, fmt.Errorf("learn the bot's own id: %w", err)
		}
		if !slices.ContainsFunc(l.Body.Mentions, func(m ledger.Mention) bool { return m.OpenID == r.self }) {
			return nil, nil
		}
	}
	said, readable := parse(l.ID, l.Body, r.self)
	guest, err := r.vet(ctx, l.Place)
	switch {
	case errors.Is(err, errBarred):
		r.logBarred(ctx, l)
		return nil, nil
	case err != nil: // they are told, but get no seat in the store
		r.sit(&ledger.Seat{Language: languageOf(said.text)})
		return nil, err
	}
	command, argument := cutCommand(said.text)
	err = r.update(ctx, func(s *ledger.Seat) {
		if s.Chat, s.Guest = l.Chat, guest; command == nil {
			s.Language = cmp.Or(languageOf(said.text), s.Language)
		}
	})
	switch {
	case err != nil:
		return nil, err
	case !readable:
		return r.notice(r.Say("I can read text, rich text, images and files, but not this.", "我能读文字、富文本、图片和文件，暂时读不了这种消息。")), nil
	case command != nil:
		said.text = argument
		return command(r, ctx, said)
	case said.text == "" && said.resources == nil && l.Parent == "":
		return r.help(ctx, said)
	default:
		return r.prompt(ctx, said)
	}
}

// languageOf returns "" for text that has no words.
func languageOf(text string) locale.Language {
	switch {
	case strings.ContainsFunc(text, func(c rune) bool { return unicode.Is(unicode.Han, c) }):
		return locale.Chinese
	case strings.ContainsFunc(text, unicode.IsLetter):
		return locale.English
	default:
		return ""
	}
}

func (r *reading) update(ctx context.Context, change func(*ledger.Seat)) error {
	seat, err := r.cfg.Store.UpdateSeat(ctx, r.letter.Place, change)
	if err == nil {
		r.sit(seat)
	}
	return err
}

func (r *reading) sit(seat *ledger.Seat) { r.seat, r.Voice = seat, r.voice(seat.Language) }

func (r *reading) notice(text string) *ledger.Delivery {
	return &ledger.Delivery{ID: r.letter.ID, Place: r.letter.Place, Language: r.seat.Language, ReplyTo: r.letter.ID, Notice: text}
}

// prompt submits what was said, after what it quotes.
func (r *reading) prompt(ctx context.Context, said content) (*ledger.Delivery, error) {
	l := r.letter
	// In a thread every message replies to the first, which the conversation needs only once.
	if l.Parent != "" && (l.Place.Thread == "" || r.seat.Conversation == "") {
		quoted, err := r.quoted(ctx)
		if err != nil {
			return nil, err
		}
		if said.resources = append(said.resources, quoted.resources...); quoted.text != "" {
			said.text = strings.TrimSpace(said.text + "\n\n> " + strings.ReplaceAll(card.Shorten(quoted.text, quoteBudget), "\n", "\n> "))
		}
	}
	if len(said.resources) > 0 {
		if err := r.loads.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer r.loads.Release(1)
	}
	files, err := r.download(ctx, said.resources)
	if err != nil {
		return nil, err
	}
	if said.text == "" {
		for _, file := range files {
			said.text += "[" + file.Name + "]"
		}
	}
	conversation, err := r.conversationAt(ctx, r.seat)
	if err != nil {
		return nil, err
	}
	id := r.cfg.Access.identity(l.Place.User, l.UserID)
	receipt, err := r.cfg.Runs.Submit(ctx, run.Submission{
		User: l.Place.User, Conversation: conversation, Files: files, Key: ledger.KeyPrefix + l.ID, Admin: id.IsAdmin(), Toll: r.cfg.Toll(id),
		Prompt: protocol.Prompt{Text: said.text, Channel: run.FeishuChannel, RequestID: l.ID, UserID: l.UserID, Options: protocol.Options{Agent: r.seat.Agent}},
	})
	if err != nil {
		return nil, err
	}
	reply := r.notice("")
	reply.ID, reply.Run = receipt.Run.ID, receipt.Run.ID
	return reply, nil
}

// quoted returns the message that the letter replies to.
func (r *reading) quoted(ctx context.Context) (content, error) {
	l := r.letter
	// Feishu does not give a streamed card's text back. The user's own is in the store.
	id, err := r.cfg.Store.RunShownIn(ctx, l.Parent)
	if err != nil {
		return content{}, err
	}
	if shown, err := r.cfg.Store.Run(ctx, l.Place.User, id); err == nil {
		return content{text: shown.Answer.Content}, nil
	}
	body, err := r.api.Read(ctx, l.Parent)
	if err != nil && rest.FaultOf(err) == rest.Passing {
		return content{}, err
	}
	quoted, readable := parse(l.Parent, body, r.self)
	if !readable {
		quoted.text = r.Say("(This replies to a message that the bot cannot read.)", "（此消息回复了一条机器人无法读取的消息。）")
	}
	return quoted, nil
}
