// Package openai gets chat completions, embeddings, rankings and pictures from an OpenAI-compatible
// API, as served by Volcengine Ark, DeepSeek, DashScope, Azure, Ollama and llama.cpp.
package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/hub/model"
	"github.com/larkpal/larkpal/protocol"
)

// defaultStallTimeout allows for models that read or reason for minutes in silence.
const defaultStallTimeout = 3 * time.Minute

// The values of Config.ReasoningReplay.
const (
	// ReplayTools sends reasoning back in requests that involve tools, which is
	// when DeepSeek insists on it. It is the default.
	ReplayTools = "tools"
	// ReplayAlways gives each of the model's messages the field, even if it is empty.
	ReplayAlways = "always"
	// ReplayNever is for providers that reject the field.
	ReplayNever = "never"
)

const (
	maxRetries    = 3
	firstBackoff  = 500 * time.Millisecond
	maxRetryAfter = 30 * time.Second // a longer wait is left to the user
	maxIdleConns  = 1024
	maxErrorBody  = 64 << 10
)

// Config says which model to ask, and how.
type Config struct {
	// BaseURL is what comes before /chat/completions. It may have a query.
	BaseURL string
	// APIKey is empty for a server that needs none.
	APIKey string
	Model  string
	// Type is what the model does. The default is to chat.
	Type model.Type
	// Path, if it is set, replaces the whole path that BaseURL and Type would give.
	Path string
	// Headers are added to each request, and ExtraBody to its fields. Header values count as secrets.
	Headers   map[string]string
	ExtraBody map[string]json.RawMessage
	// Transport carries the requests. If it is nil, the client has its own.
	Transport http.RoundTripper

	// Unstreamed asks for each turn as a whole.
	Unstreamed bool
	// Dimensions is the length of vector to ask for, or 0.
	Dimensions int
	// Impatient turns retries off.
	Impatient bool

	// ReasoningReplay says when earlier reasoning is sent back as reasoning_content.
	ReasoningReplay string
	// StallTimeout is how long the provider may send nothing. It may send nothing
	// but keep-alives for five times as long. Zero means three minutes.
	StallTimeout time.Duration
}

// Client is one model of one provider. It implements [model.Client].
type Client struct {
	endpoint     endpoint
	model        string
	replay       string
	extraBody    map[string]json.RawMessage
	unstreamed   bool
	dimensions   int
	retries      int
	stallTimeout time.Duration
	http         *http.Client

	// What the provider has rejected.
	noStreamOptions, noMaxTokens atomic.Bool
}

// New checks config without contacting the provider.
func New(config Config) (*Client, error) {
	endpoint, err := newEndpoint(config)
	replay := cmp.Or(config.ReasoningReplay, ReplayTools)
	switch {
	case err != nil:
		return nil, err
	case config.Model == "":
		return nil, errors.New("the model's name is missing")
	case replay != ReplayTools && replay != ReplayAlways && replay != ReplayNever:
		return nil, fmt.Errorf("reasoning replay must be %s, %s or %s, not %q", ReplayTools, ReplayAlways, ReplayNever, replay)
	case config.StallTimeout < 0:
		return nil, errors.New("the stall timeout must not be negative")
	}

	c := &Client{
		endpoint: endpoint, model: config.Model, replay: replay, extraBody: config.ExtraBody,
		unstreamed: config.Unstreamed, dimensions: config.Dimensions, stallTimeout: cmp.Or(config.StallTimeout, defaultStallTimeout),
		http: &http.Client{
			Transport: config.Transport,
			// Following a redirect would hand the prompt, and Azure's key header, to any host.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	if config.Transport == nil {
		c.http.Transport = forStreams(http.DefaultTransport)
	}
	if !config.Impatient {
		c.retries = maxRetries
	}
	return c, nil
}

// forStreams returns a copy of an *http.Transport that suits many long answers at once.
func forStreams(base http.RoundTripper) *http.Transport {
	transport := base.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = maxIdleConns, maxIdleConns
	transport.DisableCompression = true // a compressor on the way would hold tokens back
	// All streams share one HTTP/2 connection, so a dead one must be noticed.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	return transport
}

// Name returns the model's name.
func (c *Client) Name() string { return c.model }

// Close releases idle connections. Streams end with their contexts.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Stream has the model take one turn. Until its first token, a failure that may
// pass is retried. Unless ctx ended, the chain of an error holds a *protocol.Error.
func (c *Client) Stream(ctx context.Context, req agent.Request, to agent.Receiver) (reply agent.Reply, err error) {
	err = c.retrying(ctx, func() *failure {
		for {
			body, d := c.newRequest(req), decoder{to: to}
			read, patience := d.read, c.stallTimeout
			if c.unstreamed {
				read, patience = d.readWhole, keepAliveFactor*patience
			}
			f := c.attempt(ctx, body, patience, read)
			switch reply = d.result(); {
			case f == nil:
			case d.started:
				f.transient, f.overflow = false, false // it is too late to ask again
			case c.learn(body, f):
				continue
			case hasImages(req):
				f.suspectImages()
			}
			return f
		}
	})
	return reply, err
}

// learn reports whether the provider refused a field that later requests will do without.
func (c *Client) learn(sent request, f *failure) bool {
	switch {
	case f.transient:
		return false
	case sent.StreamOptions != nil && strings.Contains(f.detail, "stream_options"):
		c.noStreamOptions.Store(true)
	case sent.MaxTokens > 0 && strings.Contains(f.detail, "max_completion_tokens"): // OpenAI's reasoning models
		c.noMaxTokens.Store(true)
	default:
		return false
	}
	return true
}

// retrying repeats an attempt while its failure may pass.
func (c *Client) retrying(ctx context.Context, attempt func() *failure) error {
	for retries := 0; ; retries++ {
		f := attempt()
		switch {
		case f == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !f.transient || retries == c.retries || f.retryAfter != nil && *f.retryAfter > maxRetryAfter:
			return f.err(c.endpoint.redact)
		}

		wait := firstBackoff << retries
		if f.retryAfter != nil {
			wait = *f.retryAfter
		}
		if !hub.Sleep(ctx, wait+rand.N(wait/4+1)) {
			return ctx.Err()
		}
	}
}

// attempt sends one request and has its answer read. patience is how long the provider may be silent.
func (c *Client) attempt(ctx context.Context, body any, patience time.Duration, read func(io.Reader, *watchdog) *failure) *failure {
	data, err := c.encode(body)
	if err != nil {
		return &failure{code: protocol.CodeInternal, summary: protocol.Phrasef("the model's request cannot be encoded"), cause: err}
	}
	ctx, dog := watch(ctx, patience)
	defer dog.stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint.url, bytes.NewReader(data))
	if err != nil {
		return unreachable(err)
	}
	req.Header = c.endpoint.header.Clone()
	resp, err := c.http.Do(req)
	if err != nil {
		return dog.explain(unreachable(err))
	}
	defer resp.Body.Close()

	if resp.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status is enough without it
		f := rejection(resp.StatusCode, text)
		f.retryAfter = parseRetryAfter(resp.Header.Get("Retry-After"))
		return f
	}
	return dog.explain(read(resp.Body, dog))
}

// encode adds the extra fields that a body does not have itself.
func (c *Client) encode(body any) ([]byte, error) {
	data, err := json.Marshal(body)
	if err != nil || len(c.extraBody) == 0 {
		return data, err
	}
	fields := maps.Clone(c.extraBody)
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}
