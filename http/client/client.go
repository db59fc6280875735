// Package client talks to a LarkPal server over its Chat API.
//
// A prompt runs once, however often the connection breaks, and its answer is
// resumed where it stopped, on any node. What the server refuses comes back as a
// [*protocol.Error].
package client

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// Client is one user of one server. It is safe for concurrent use.
type Client struct {
	// URL is the server's, such as http://localhost:3000.
	URL string
	// Token is a chat token or an API key.
	Token string
	// Channel tells other devices where prompts come from. Empty means "web".
	Channel string
	// HTTP must have no Timeout, which would cut answers off. Nil means [http.DefaultClient].
	HTTP *http.Client
	// Patience is how long a connection may be silent before it is replaced, and how long
	// a request is repeated. Zero means a minute; a server speaks every 15 s by default.
	Patience time.Duration
}

// Decide answers an approval. Answers are by the text of their questions.
func (c *Client) Decide(ctx context.Context, approval string, allow bool, answers map[string]string) error {
	body := map[string]any{"allow": allow, "answers": answers, "channel": c.Channel}
	return c.call(ctx, request{path: "/api/chat/approvals/" + url.PathEscape(approval), body: body, key: rand.Text()}, new(struct{}))
}

// Conversations returns up to limit of the user's conversations, the last used first.
func (c *Client) Conversations(ctx context.Context, limit int) ([]protocol.GatewaySession, error) {
	var page struct{ Sessions []protocol.GatewaySession }
	err := c.call(ctx, request{path: fmt.Sprint("/api/chat/sessions?limit=", limit)}, &page)
	return page.Sessions, err
}

// AgentID returns the id of the agent that has this name.
func (c *Client) AgentID(ctx context.Context, name string) (string, error) {
	var found struct {
		Data struct{ Items []struct{ ID string } }
	}
	if err := c.call(ctx, request{path: "/api/v1/agents?name=" + url.QueryEscape(name)}, &found); err != nil {
		return "", err
	}
	if len(found.Data.Items) != 1 {
		return "", fmt.Errorf("no agent is named %q", name)
	}
	return found.Data.Items[0].ID, nil
}
