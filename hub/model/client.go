package model

import (
	"context"
	"slices"

	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/protocol"
)

// Target is all that it takes to reach a model. It holds secrets.
type Target struct {
	Tenant   string
	Provider ProviderSpec
	Model    Spec
	// Impatient turns retries off.
	Impatient bool
}

// Connector makes a Client, without contacting the provider. Clients share its connections.
type Connector func(Target) (Client, error)

// Client speaks to one model, which answers only the method for its type. It is
// safe for concurrent use, and retries what may pass. Unless ctx ended, the chain of
// an error holds a *protocol.Error.
type Client interface {
	agent.Model
	// Embed makes one request, and returns a vector for each text.
	Embed(ctx context.Context, texts []string) ([][]float32, error)
	Reranker
	// Draw makes one picture, and returns its URL if the provider gives one.
	Draw(ctx context.Context, prompt string) (url string, err error)
}

// Embedder turns texts into vectors.
type Embedder interface {
	// Embed returns a vector for each text, all of one length. It takes any number of texts, none empty.
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}

// Reranker says how well documents answer a query.
type Reranker interface {
	// Rerank returns a score for each document, in their order. Higher is better; the scale is the model's.
	Rerank(ctx context.Context, query string, documents []string) ([]float64, error)
}

// Chatter is a chat model that keeps to its limits.
type Chatter struct {
	Model  *Model
	client Client
}

// Name implements [agent.Model].
func (c *Chatter) Name() string { return c.Model.Name }

// Stream implements [agent.Model].
func (c *Chatter) Stream(ctx context.Context, req agent.Request, to agent.Receiver) (agent.Reply, error) {
	switch can := c.Model.Config; {
	case !can.Vision && slices.ContainsFunc(req.Messages, func(m agent.Message) bool { return len(m.Images) > 0 }):
		return agent.Reply{}, protocol.Errorf(protocol.CodeModelParameters, "the model %s takes no images: its supports_vision is false", c.Name())
	case !*can.ToolCall && len(req.Tools) > 0:
		return agent.Reply{}, protocol.Errorf(protocol.CodeModelParameters, "the model %s calls no tools: its supports_tool_call is false", c.Name())
	}
	req.MaxTokens = c.Model.AnswerTokens(req.MaxTokens)
	return c.client.Stream(ctx, req, to)
}

// batcher is an Embedder of any number of texts.
type batcher struct {
	client Client
	size   int
}

func (b batcher) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, 0, len(texts))
	for batch := range slices.Chunk(texts, b.size) {
		embedded, err := b.client.Embed(ctx, batch)
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, embedded...)
	}
	if slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) != len(vectors[0]) }) {
		return nil, protocol.Errorf(protocol.CodeModelResponse, "the model's vectors differ in length")
	}
	return vectors, nil
}
