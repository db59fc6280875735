package rest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"

	"github.com/larkpal/larkpal/adapters/feishu/ledger"
)

const messagesPath = "/open-apis/im/v1/messages"

// Message is a card to be sent.
type Message struct {
	Place   ledger.Place
	ReplyTo string // optional
	Card    string
	// Key makes sending safe to repeat for an hour.
	Key string
}

// Send returns the id of the new message. It stands alone if the other cannot be replied to,
// for which Feishu has many reasons: that is gone, hidden or about to expire, or its thread is.
func (c *Client) Send(ctx context.Context, rank Rank, m Message) (string, error) {
	var sent struct {
		ID string `json:"message_id"`
	}
	post := func(path string, body object) error {
		key := sha256.Sum256([]byte(m.Key))
		body["msg_type"], body["content"], body["uuid"] = "interactive", m.Card, hex.EncodeToString(key[:16])
		return c.chats.pass(ctx, cmp.Or(m.Place.Group, m.Place.User.OpenID), rank, func() error {
			return c.call(ctx, rank, request{http.MethodPost, path, body, data(&sent), &c.messages})
		})
	}
	if m.ReplyTo != "" {
		err := post(messagePath(m.ReplyTo)+"/reply", object{"reply_in_thread": m.Place.Thread != ""})
		if fault := FaultOf(err); fault != Recalled && fault != Refused {
			return sent.ID, err
		}
	}
	kind, receiver := "chat_id", m.Place.Group
	if receiver == "" {
		kind, receiver = "open_id", m.Place.User.OpenID
	}
	err := post(messagesPath+"?receive_id_type="+kind, object{"receive_id": receiver})
	return sent.ID, err
}

// Edit replaces a card that was sent whole.
func (c *Client) Edit(ctx context.Context, message, card string) error {
	return c.call(ctx, Final, request{http.MethodPatch, messagePath(message), object{"content": card}, nil, &c.messages})
}

// Read returns a message, which has no type if it has been recalled.
func (c *Client) Read(ctx context.Context, message string) (body ledger.Body, err error) {
	var found struct {
		Items [1]struct {
			Type     string `json:"msg_type"`
			Deleted  bool
			Body     struct{ Content string }
			Mentions []struct{ Key, ID, Name string }
		}
	}
	err = c.call(ctx, Final, request{http.MethodGet, messagePath(message), nil, data(&found), &c.messages})
	if item := found.Items[0]; !item.Deleted {
		body.Type, body.Content = item.Type, item.Body.Content
		for _, m := range item.Mentions {
			body.Mentions = append(body.Mentions, ledger.Mention{Key: m.Key, OpenID: m.ID, Name: m.Name})
		}
	}
	return body, err
}

// Download returns an "image" or a "file" of a message. One that is too large for a prompt is an [*http.MaxBytesError].
func (c *Client) Download(ctx context.Context, message, kind, key string) ([]byte, error) {
	file := bytes.NewBuffer([]byte{})
	err := c.call(ctx, Final, request{http.MethodGet, messagePath(message) + "/resources/" + url.PathEscape(key) + "?type=" + kind, nil, file, &c.messages})
	return file.Bytes(), err
}

func messagePath(id string) string { return messagesPath + "/" + url.PathEscape(id) }
