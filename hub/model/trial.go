package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// trialTimeout allows for a local model being loaded, or a picture being drawn.
	trialTimeout = 100 * time.Second
	trialTokens  = 64
	greeting     = "Say hello in one short sentence."
)

// Trial is how a model answered one small request.
type Trial struct {
	Latency time.Duration
	// Version is the name by which the model answered, or else the one it was asked by.
	Version  string
	Response string
}

// Try makes one real request of a model, of the kind that its type is for.
func (r *Registry) Try(ctx context.Context, m *Model) (Trial, error) {
	client, err := r.impatient(ctx, m)
	if err != nil {
		return Trial{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	began := time.Now()
	trial, err := try(ctx, m, client)
	if errors.Is(err, context.DeadlineExceeded) {
		err = protocol.Errorf(protocol.CodeModelUnreachable, "the model did not answer within %v", trialTimeout)
	}
	trial.Latency, trial.Version = time.Since(began), cmp.Or(trial.Version, m.Name)
	return trial, err
}

func (r *Registry) impatient(ctx context.Context, m *Model) (Client, error) {
	if m.ID == DefaultID {
		return r.environment.Client, nil
	}
	target, err := r.target(ctx, m)
	if err != nil {
		return nil, err
	}
	target.Impatient = true
	return r.connect(target)
}

func try(ctx context.Context, m *Model, client Client) (Trial, error) {
	switch m.Type {
	case Embedding:
		vectors, err := client.Embed(ctx, []string{greeting})
		if err != nil {
			return Trial{}, err
		}
		return Trial{Response: fmt.Sprintf("a vector of %d dimensions", len(vectors[0]))}, nil
	case Rerank:
		scores, err := client.Rerank(ctx, "What is the capital of France?", []string{"Paris is the capital of France.", "Tea grows on hills."})
		return Trial{Response: fmt.Sprintf("the scores %.3g for a relevant and an irrelevant text", scores)}, err
	case Image:
		url, err := client.Draw(ctx, "A red circle on a white background.")
		return Trial{Response: cmp.Or(url, "a picture")}, err
	default:
		var heard listener
		reply, err := (&Chatter{m, client}).Stream(ctx, agent.Request{
			Messages: []agent.Message{{Role: protocol.RoleUser, Text: greeting}}, Sampling: agent.Sampling{MaxTokens: trialTokens},
		}, &heard)
		return Trial{Version: reply.Model, Response: cmp.Or(heard.text.String(), heard.thinking.String())}, err
	}
}

// listener is an [agent.Receiver] that keeps the words.
type listener struct{ text, thinking strings.Builder }

func (l *listener) Text(delta string)              { l.text.WriteString(delta) }
func (l *listener) Thinking(delta string)          { l.thinking.WriteString(delta) }
func (*listener) Call(string, string) func(string) { return func(string) {} }
