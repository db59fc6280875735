package feishu

import (
	"context"
	"errors"
	"time"

	"github.com/larkpal/larkpal/adapters/feishu/card"
	"github.com/larkpal/larkpal/adapters/feishu/rest"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// updatesPerSecond is enough, since Feishu types the text out, and spares the tenant's monthly quota.
	updatesPerSecond = 2
	// operationsPerSecond is under the ten that a card takes.
	operationsPerSecond = 8
	// sequenceBlock is how many sequence numbers one write to the store reserves.
	sequenceBlock = 1000
	// maxOpenings is how many cards are made for one answer. Feishu sometimes disowns one that it has just made.
	maxOpenings = 3
	// refusalRest is the seconds for which an element is left alone after its text has been refused.
	refusalRest = 10
)

// stream is what a writer knows of its streaming card. A writer that takes one over knows nothing.
type stream struct {
	sequence  int
	touched   time.Time            // when the last operation was answered
	enabled   time.Time            // when streaming was turned on
	shown     map[string]string    // by element
	resting   map[string]time.Time // until when, by element
	lastWrote string
}

// onCard does an operation on the card, at the card's pace and with a number above all before it.
// Reserving numbers in the store also fences an earlier writer that has yet to notice.
func (w *writer) onCard(ctx context.Context, operation func(sequence int) error) error {
	s := &w.stream
	if s.sequence++; s.sequence > w.d.Sequence {
		w.d.Sequence = s.sequence + sequenceBlock
		if err := w.save(ctx); err != nil {
			return err
		}
	}
	hub.Sleep(ctx, time.Until(s.touched.Add(w.cfg.Timing.Second/operationsPerSecond)))
	err := operation(s.sequence)
	switch s.touched = time.Now(); {
	case err == nil:
		w.failures = 0
	case rest.FaultOf(err) == rest.StaleSequence:
		s.sequence = w.d.Sequence
	}
	return err
}

// open makes and sends the streaming card, unless that has been done or refused.
func (w *writer) open(ctx context.Context, r *protocol.Run) error {
	for tries := 1; !w.d.NoCard && w.d.Message == ""; tries++ {
		err := w.createCard(ctx, r)
		if err == nil {
			w.d.Message, err = w.send(ctx, rest.Opening, w.d.Card, rest.CardByID(w.d.Card))
		}
		switch fault := rest.FaultOf(err); {
		case err == nil:
		case fault == rest.Passing, fault == rest.Unreachable:
			return err
		case fault == rest.Audited && !w.d.Form.Masked:
			w.d.Card, w.d.Form.Masked = "", true
		case fault == rest.BadContent && w.d.Card != "" && tries < maxOpenings:
			w.d.Card = ""
		default:
			w.cfg.Log.WarnContext(ctx, "Feishu refuses a streaming card, so the answer comes whole; larkpal doctor may say why", "run", r.ID, "error", err)
			w.d.Card, w.d.NoCard = "", true
		}
		if err := w.save(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) createCard(ctx context.Context, r *protocol.Run) (err error) {
	if w.d.Card != "" {
		return nil
	}
	answer, asked := w.answer(r), time.Now()
	if w.d.Card, err = w.api.CreateCard(ctx, answer.Opening()); err != nil {
		return err
	}
	w.d.Sequence = w.stream.sequence + sequenceBlock
	w.stream.enabled, w.stream.shown = asked, answer.Start()
	return w.save(ctx)
}

// update writes one element that is behind, and reports whether there was one.
func (w *writer) update(ctx context.Context, f *follower, r *protocol.Run) (wrote bool, err error) {
	s := &w.stream
	element := s.behind(w.answer(r).Live())
	if w.d.Card == "" || element == "" {
		return false, nil
	}
	var text string
	if err = w.renew(ctx); err == nil {
		err = w.onCard(ctx, func(sequence int) error {
			return w.api.StreamText(ctx, w.d.Card, f.urgent, func() (string, string, int) {
				r, _ := f.latest()
				text = w.answer(r).Live()[element]
				return element, text, sequence
			})
		})
	}
	if s.shown == nil {
		s.shown = map[string]string{}
	}
	switch fault := rest.FaultOf(err); {
	case err == nil:
		s.shown[element], s.lastWrote = text, element
	case errors.Is(err, rest.ErrOvertaken):
		f.urgent.Wake() // for wait
	case fault == rest.Passing:
		delete(s.shown, element) // it may have arrived
		return false, err
	case fault == rest.NotStreaming:
		s.enabled = time.Time{}
	case fault == rest.StaleSequence:
	case fault == rest.Audited && !w.d.Form.Masked:
		w.d.Form.Masked = true
	default:
		if s.resting == nil {
			s.resting = map[string]time.Time{}
		}
		s.resting[element] = time.Now().Add(refusalRest * w.cfg.Timing.Second)
	}
	return true, nil
}

// behind returns an element whose text has changed, or "". They take turns.
func (s *stream) behind(live map[string]string) (next string) {
	for _, element := range []string{card.AnswerElement, card.StepsElement} {
		if live[element] != s.shown[element] && time.Now().After(s.resting[element]) && (next == "" || next == s.lastWrote) {
			next = element
		}
	}
	return next
}

// renew turns streaming on again if it is near its end, after which Feishu may drop text without a word.
func (w *writer) renew(ctx context.Context) error {
	if time.Since(w.stream.enabled) < w.cfg.Timing.StreamingWindow*4/5 {
		return nil
	}
	asked := time.Now()
	for _, on := range []bool{false, true} {
		if err := w.onCard(ctx, func(sequence int) error { return w.api.SetStreaming(ctx, w.d.Card, on, sequence) }); err != nil {
			return err
		}
	}
	w.stream.enabled = asked
	return nil
}

// conclude replaces the streaming card with its final content. If the card is
// lost, it reports that nothing is shown, and the delivery has none from then on.
func (w *writer) conclude(ctx context.Context, content string) (shown bool, err error) {
	err = w.onCard(ctx, func(sequence int) error { return w.api.ReplaceCard(ctx, w.d.Card, content, sequence) })
	fault := rest.FaultOf(err)
	lost := fault == rest.Refused || fault == rest.NoScope || fault == rest.Recalled
	if err == nil && w.d.Message == "" { // it is not known to have been sent
		w.d.Message, err = w.send(ctx, rest.Final, w.d.Card, rest.CardByID(w.d.Card))
		lost = rest.FaultOf(err) != rest.Passing
	}
	if lost {
		w.d.Card = ""
		return false, nil
	}
	return err == nil, err
}
