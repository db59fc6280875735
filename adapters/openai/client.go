// Package openai streams chat completions from an OpenAI-compatible API, as
// served by Volcengine Ark, DeepSeek, DashScope, Azure, Ollama and llama.cpp.
package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/larkpal/larkpal/hub/agent"
)

// DefaultStallTimeout allows for models that read or reason for minutes in silence.
const DefaultStallTimeout = 3 * time.Minute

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

	// ReasoningReplay says when earlier reasoning is sent back as reasoning_content.
	ReasoningReplay string
	// StallTimeout is how long the provider may send nothing. It may send nothing
	// but keep-alives for five times as long. Zero means [DefaultStallTimeout].
	StallTimeout time.Duration
}

// Client is one model of one provider. It implements [agent.Model].
type Client struct {
	endpoint     endpoint
	model        string
	replay       string
	stallTimeout time.Duration
	http         *http.Client

	noStreamOptions atomic.Bool // the provider has rejected stream_options
}

// New checks config without contacting the provider.
func New(config Config) (*Client, error) {
	endpoint, err := newEndpoint(config.BaseURL, config.APIKey)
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

	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = maxIdleConns, maxIdleConns
	transport.DisableCompression = true // a compressor on the way would hold tokens back
	// All streams share one HTTP/2 connection, so a dead one must be noticed.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	return &Client{
		endpoint: endpoint, model: config.Model, replay: replay,
		stallTimeout: cmp.Or(config.StallTimeout, DefaultStallTimeout),
		http: &http.Client{
			Transport: transport,
			// Following a redirect would hand the prompt, and Azure's key header, to any host.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// Name returns the model's name.
func (c *Client) Name() string { return c.model }

// Close releases idle connections. Streams end with their contexts.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Stream has the model take one turn. Until its first token, a failure that may
// pass is retried. Unless ctx ended, the chain of an error holds a *protocol.Error.
func (c *Client) Stream(ctx context.Context, req agent.Request, to agent.Receiver) (agent.Reply, error) {
	for retries := 0; ; {
		body := c.newRequest(req)
		data, err := json.Marshal(body)
		if err != nil {
			return agent.Reply{}, fmt.Errorf("encode the model's request: %w", err)
		}
		d := decoder{to: to}
		f := c.attempt(ctx, data, &d)
		if f != nil && !d.started && hasImages(req) {
			f.suspectImages()
		}
		switch {
		case f == nil:
			return d.reply, nil
		case ctx.Err() != nil:
			return d.reply, ctx.Err()
		case d.started:
			f.overflow = false // it is too late to ask again
			return d.reply, f.err(c.endpoint.redact)
		case body.StreamOptions != nil && !f.transient && strings.Contains(f.detail, "stream_options"):
			c.noStreamOptions.Store(true)
			continue
		case !f.transient || retries == maxRetries || f.retryAfter != nil && *f.retryAfter > maxRetryAfter:
			return d.reply, f.err(c.endpoint.redact)
		}

		wait := firstBackoff << retries
		if f.retryAfter != nil {
			wait = *f.retryAfter
		}
		select {
		case <-time.After(wait + rand.N(wait/4+1)):
			retries++
		case <-ctx.Done():
			return d.reply, ctx.Err()
		}
	}
}

// attempt sends one request and decodes its answer.
func (c *Client) attempt(ctx context.Context, body []byte, d *decoder) *failure {
	ctx, dog := watch(ctx, c.stallTimeout)
	defer dog.stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint.url, bytes.NewReader(body))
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
	return dog.explain(d.read(resp.Body, dog))
}
