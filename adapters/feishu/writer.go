package feishu

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/larkpal/larkpal/adapters/feishu/card"
	"github.com/larkpal/larkpal/adapters/feishu/ledger"
	"github.com/larkpal/larkpal/adapters/feishu/rest"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// writer sees one delivery through. It stores each step that must not be repeated.
type writer struct {
	*Bot
	d    *ledger.Delivery
	turn turn
	link string
	// failures counts the attempts since Feishu last took something, and refusals those that it has refused outright.
	failures, refusals int
	stream             stream
}

// deliver returns when a delivery is closed, or ctx ends. It keeps its turn until
// the chat shows something of it, or it seems that this may take long.
func (b *Bot) deliver(ctx context.Context, d *ledger.Delivery, turn turn) {
	turn.await()
	defer turn.pass()
	w := &writer{Bot: b, d: d, turn: turn, link: b.cfg.ConsoleURL, stream: stream{sequence: d.Sequence}}
	for ; ; w.failures++ {
		err := w.attempt(ctx)
		if ctx.Err() != nil || errors.Is(err, ledger.ErrDeposed) {
			return
		}
		if err == nil {
			break
		}
		if hopeless(err) || time.Since(d.CreatedAt) > patience {
			b.cfg.Log.WarnContext(ctx, "a delivery to Feishu is given up", "delivery", d.ID, "error", err)
			break
		}
		if w.failures == 0 {
			b.cfg.Log.WarnContext(ctx, "a delivery to Feishu will be tried again", "delivery", d.ID, "error", err)
		}
		if w.failures >= retriesInTurn || rest.FaultOf(err) != rest.Passing {
			turn.pass()
		}
		hub.Sleep(ctx, w.pauseAfter(err))
	}
	d.Closed = true
	_ = w.save(ctx) // or else the next writer finds nothing left to do
}

func (w *writer) save(ctx context.Context) error {
	_, err := run.Patiently(ctx, func() (any, error) { return nil, w.cfg.Store.SaveDelivery(ctx, w.cfg.Hub.Node(), w.d) })
	return err
}

func (w *writer) style(form ledger.Form) card.Style {
	return card.Style{Voice: w.voice(w.d.Language), Form: form, Link: w.link}
}

func (w *writer) answer(r *protocol.Run) card.Answer {
	return card.Answer{Style: w.style(w.d.Form), Run: r, Quoted: w.d.Mirrored}
}

// send posts one part of the delivery, which arrives once however often it is sent.
func (w *writer) send(ctx context.Context, rank rest.Rank, part, content string) (string, error) {
	return w.api.Send(ctx, rank, rest.Message{Place: w.d.Place, ReplyTo: w.d.ReplyTo, Card: content, Key: w.d.ID + " " + part})
}

func (w *writer) attempt(ctx context.Context) error {
	if w.d.Run == "" {
		return insist(&w.d.Form, func() error {
			_, err := w.send(ctx, rest.Final, "notice", w.style(w.d.Form).Notice(w.d.Notice))
			return err
		})
	}
	r, err := w.cfg.Store.Run(ctx, w.d.Place.User, w.d.Run)
	if err == nil {
		if w.d.Approval == "" { // or else the conversation is unlisted
			w.link = w.cfg.ConsoleURL + "/c/" + r.Conversation
		}
		r, err = w.accompany(ctx, r)
	}
	if protocol.HasCode(err, protocol.CodeNotFound) {
		return w.withdraw(ctx)
	}
	if err != nil || w.d.Approval != "" {
		return err
	}
	return w.finish(ctx, r)
}

// accompany shows a run until it ends, or for one approval, until that is settled.
func (w *writer) accompany(ctx context.Context, stored *protocol.Run) (*protocol.Run, error) {
	f, stop := w.follow(ctx, w.d.Place.User, stored)
	defer stop()
	for {
		r, err := f.latest()
		if err != nil {
			return nil, err
		}
		streaming := w.d.Approval == "" && !r.Status.Ended()
		if streaming {
			if err := w.open(ctx, r); err != nil {
				return nil, err
			}
		}
		if err := w.showApprovals(ctx, r.Answer.Approvals); err != nil {
			return nil, err
		}
		if only := w.d.Requests[w.d.Approval]; r.Status.Ended() || only != nil && only.Settled {
			return r, nil
		}
		w.turn.pass()
		next := f.changed
		if streaming {
			switch wrote, err := w.update(ctx, f, r); {
			case err != nil:
				return nil, err
			case wrote:
				next = nil
			}
		}
		if err := w.wait(ctx, f, next); err != nil {
			return nil, err
		}
	}
}

// wait returns when the run has changed, or at once without a bell, but not before
// the next update of a card is due. An approval or the end cuts it short.
func (w *writer) wait(ctx context.Context, f *follower, changed <-chan struct{}) error {
	select {
	case <-time.After(w.cfg.Timing.Second / updatesPerSecond):
	case <-f.urgent:
		return nil
	case <-ctx.Done():
	}
	if changed != nil {
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// showApprovals sends a card for each that is pending, and changes it when it is decided anywhere.
func (w *writer) showApprovals(ctx context.Context, approvals []protocol.Approval) error {
	for _, a := range approvals {
		ask, pending := w.d.Requests[a.ID], a.Decision.Status == protocol.ApprovalPending
		switch {
		case w.d.Approval != "" && w.d.Approval != a.ID, ask != nil && (ask.Settled || pending && ask.Message != ""):
			continue
		case ask == nil:
			if w.d.Requests == nil {
				w.d.Requests = map[string]*ledger.Ask{}
			}
			// A click reads the questions here, so they are stored before there is anything to click.
			ask = &ledger.Ask{Approval: a}
			w.d.Requests[a.ID] = ask
			if err := w.save(ctx); err != nil {
				return err
			}
		}
		err := insist(&ask.Form, func() (err error) {
			switch content := w.style(ask.Form).Approval(w.d.ID, a); {
			case pending:
				ask.Message, err = w.send(ctx, rest.Final, a.ID, content)
			case ask.Message != "":
				err = w.api.Edit(ctx, ask.Message, content)
			}
			return err
		})
		// A card that cannot show its decision is not worth holding up the answer.
		if err != nil && (pending || rest.FaultOf(err) == rest.Passing) {
			return err
		}
		if !pending {
			*ask = ledger.Ask{Settled: true}
		}
		if err := w.save(ctx); err != nil {
			return err
		}
	}
	return nil
}

// finish puts the first page of an answer on its card, and sends the others after it.
func (w *writer) finish(ctx context.Context, r *protocol.Run) error {
	for pages := len(w.answer(r).Final()); w.d.Pages < pages; {
		page := w.d.Pages
		err := insist(&w.d.Form, func() error {
			content := w.answer(r).Final()[page]
			if page == 0 && w.d.Card != "" {
				if shown, err := w.conclude(ctx, content); shown || err != nil {
					return err
				}
			}
			message, err := w.send(ctx, rest.Final, fmt.Sprint("page ", page), content)
			if page == 0 {
				w.d.Message = message
			}
			return err
		})
		if err != nil {
			return err
		}
		w.d.Pages, w.failures = page+1, 0
		w.d.Form.Bare = false // the next page may do
		if err := w.save(ctx); err != nil {
			return err
		}
	}
	if w.d.Card != "" {
		// Replacing the card should have ended its streaming, without which it cannot be forwarded.
		_ = w.onCard(ctx, func(sequence int) error { return w.api.SetStreaming(ctx, w.d.Card, false, sequence) })
	}
	return nil
}

// withdraw leaves no card waiting for a conversation that has been deleted.
func (w *writer) withdraw(ctx context.Context) error {
	var unsettled []protocol.Approval
	for id := range w.d.Requests {
		unsettled = append(unsettled, protocol.Approval{ID: id, Decision: protocol.Decision{Status: protocol.ApprovalExpired}})
	}
	if err := w.showApprovals(ctx, unsettled); err != nil || w.d.Card == "" || w.d.Pages > 0 {
		return err
	}
	style := w.style(ledger.Form{})
	_, err := w.conclude(ctx, style.Notice(style.Say("This conversation has been deleted.", "该会话已被删除。")))
	return err
}
