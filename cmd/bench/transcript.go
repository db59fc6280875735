package main

import (
	"errors"
	"fmt"
	"strings"
)

var errWrongText = errors.New("wrong text")

// expectation is a script as its readers check it.
type expectation struct {
	text string
	ends []int // the offset after each token
}

func expect(script []string) *expectation {
	e := &expectation{text: strings.Join(script, "")}
	end := 0
	for _, token := range script {
		end += len(token)
		e.ends = append(e.ends, end)
	}
	return e
}

// transcript follows one reader through one answer.
type transcript struct {
	want    *expectation
	held    int       // bytes of want.text
	arrived []instant // when each token was first held in full
	ended   bool
}

func newTranscript(want *expectation) *transcript {
	return &transcript{want: want, arrived: make([]instant, 0, len(want.ends))}
}

// add takes a delta, which may hold any number of tokens and parts of tokens.
func (t *transcript) add(delta string, at instant) error {
	if rest := t.want.text[t.held:]; !strings.HasPrefix(rest, delta) {
		return fmt.Errorf("%w: at byte %d got %.40q, want %.40q", errWrongText, t.held, delta, rest)
	}
	t.held += len(delta)
	for len(t.arrived) < len(t.want.ends) && t.want.ends[len(t.arrived)] <= t.held {
		t.arrived = append(t.arrived, at)
	}
	return nil
}

// replace takes a snapshot.
func (t *transcript) replace(content string, at instant) error {
	t.held = 0
	return t.add(content, at)
}

// end takes the end of the answer.
func (t *transcript) end(status string) error {
	switch {
	case status != statusCompleted:
		return fmt.Errorf("the answer ended as %q", status)
	case t.held < len(t.want.text):
		return fmt.Errorf("%w: ended after %d of %d bytes", errWrongText, t.held, len(t.want.text))
	}
	t.ended = true
	return nil
}
