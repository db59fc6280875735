package agent

import (
	"context"
	"errors"

	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

// ErrContextOverflow is in the chain of a Model's error when the request was
// too long for it. The Receiver has been given nothing.
var ErrContextOverflow = errors.New("context overflow")

// Model is a language model. It is safe for concurrent use.
type Model interface {
	// Name is what its provider calls the model.
	Name() string

	// Stream has the model take one turn, and passes what it writes to the
	// Receiver from the calling goroutine. Reply.Usage counts even with an error.
	Stream(ctx context.Context, req Request, to Receiver) (Reply, error)
}

// Request is all that a model is given for one turn.
type Request struct {
	Model    string // another of the same provider, or empty for the Model itself
	System   string
	Messages []Message
	Tools    []tool.Tool
	Sampling
}

// Sampling steers how a model writes. What is nil or zero is left to the provider.
type Sampling struct {
	Temperature, TopP *float64
	MaxTokens         int // of one turn
}

// Message is a prompt, or one turn of the model. A turn holds the results of its
// own tool calls, so that nothing can part a call from its result.
type Message struct {
	Role     protocol.Role
	Text     string
	Images   []Image // only in a prompt
	Thinking string
	Calls    []Call
}

// Image is a picture in PNG, JPEG, GIF or WebP.
type Image struct {
	MediaType string
	Data      []byte
}

// Call is a finished tool call in a form that providers accept.
type Call struct {
	ID        string // unique in its Request
	Name      string
	Arguments string // a JSON object
	Result    string // never empty
}

// Receiver takes a model's turn as it is written.
type Receiver interface {
	Text(delta string)
	Thinking(delta string)
	// Call begins a tool call, and returns the function that takes its arguments
	// piece by piece. The id is the provider's, so perhaps empty or repeated.
	Call(id, name string) (arguments func(delta string))
}

// Reply is how a model's turn ended.
type Reply struct {
	Truncated bool // the model ran out of tokens
	Usage     protocol.Usage
	Model     string // the name by which it answered, if it gave one
}
