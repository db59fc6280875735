package feishutest

import (
	"encoding/json"
	"time"
)

// entity is a card of CardKit.
type entity struct {
	card           object
	sequence       int32
	streamingSince time.Time // zero while it is off
	sent           bool
}

func (s *Server) createCard(r *request) (any, *Refusal) {
	if r.Type != "card_json" {
		return nil, breach(10002, "the type is %q", r.Type)
	}
	e := new(entity)
	if refusal := s.fill(e, r.Data); refusal != nil {
		return nil, refusal
	}
	id := newID("card_")
	s.cards[id] = e
	return data(object{"card_id": id}), nil
}

func (s *Server) fill(e *entity, text string) *Refusal {
	card, refusal := s.inspect(text)
	if refusal == nil {
		e.card = card
		e.configure(card)
	}
	return refusal
}

// configure takes a card's streaming_mode, if it has one. Turning it on while it is on extends nothing.
func (e *entity) configure(card object) {
	config, _ := card["config"].(object)
	switch on, given := config["streaming_mode"].(bool); {
	case given && !on:
		e.streamingSince = time.Time{}
	case on && e.streamingSince.IsZero():
		e.streamingSince = time.Now()
	}
}

func (s *Server) onCard(operate func(*entity, *request) *Refusal) handler {
	return func(r *request) (any, *Refusal) {
		id := r.PathValue("id")
		e := s.cards[id]
		if e == nil {
			return nil, breach(200740, "no card %s", id)
		}
		if refusal := s.limit(id, 10, 1, 99991400); refusal != nil {
			return nil, refusal
		}
		if r.Sequence <= e.sequence {
			return nil, breach(300317, "sequence %d after %d", r.Sequence, e.sequence)
		}
		refusal := operate(e, r)
		if refusal == nil {
			e.sequence = r.Sequence
		}
		return nil, refusal
	}
}

func (s *Server) streamText(e *entity, r *request) *Refusal {
	switch {
	case r.Content == "":
		return breach(99992402, "the content is empty")
	case e.streamingSince.IsZero():
		return refuse(300309)
	case time.Since(e.streamingSince) > s.cfg.StreamingWindow:
		return nil
	}
	var changed object
	_ = json.Unmarshal([]byte(encode(e.card)), &changed)
	found := false
	walk(changed, func(element object) {
		if element["element_id"] == r.PathValue("element") && element["tag"] == "markdown" {
			element["content"], found = r.Content, true
		}
	})
	if !found {
		return breach(300313, "no markdown element %s", r.PathValue("element"))
	}
	card, refusal := s.inspect(encode(changed))
	if refusal == nil {
		e.card = card
	}
	return refusal
}

func (s *Server) setCard(e *entity, r *request) *Refusal {
	var settings object
	if err := json.Unmarshal([]byte(r.Settings), &settings); err != nil {
		return breach(300307, "the settings are not JSON")
	}
	e.configure(settings)
	return nil
}

func (s *Server) replaceCard(e *entity, r *request) *Refusal {
	if r.Card.Type != "card_json" {
		return breach(10002, "the type is %q", r.Card.Type)
	}
	return s.fill(e, r.Card.Data)
}
