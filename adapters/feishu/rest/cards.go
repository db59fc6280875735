package rest

import (
	"context"
	"net/http"
	"net/url"

	"github.com/larkpal/larkpal/protocol"
)

const cardsPath = "/open-apis/cardkit/v1/cards"

// CreateCard makes a card that can be sent once, and then changed. It returns the card's id.
func (c *Client) CreateCard(ctx context.Context, card string) (string, error) {
	var made struct {
		ID string `json:"card_id"`
	}
	err := c.call(ctx, Opening, request{http.MethodPost, cardsPath, object{"type": "card_json", "data": card}, data(&made), &c.cards})
	return made.ID, err
}

// StreamText replaces the text of one element of a streaming card. latest is called
// when the turn has come. Until then hurry ends the wait with [ErrOvertaken].
func (c *Client) StreamText(ctx context.Context, id string, hurry <-chan struct{}, latest func() (element, text string, sequence int)) error {
	return c.callWhen(ctx, &c.cards, Progress, hurry, func() request {
		element, text, sequence := latest()
		return request{http.MethodPut, cardPath(id) + "/elements/" + element + "/content", object{"content": text, "sequence": sequence}, nil, &c.cards}
	})
}

// SetStreaming turns a card's streaming on or off.
func (c *Client) SetStreaming(ctx context.Context, id string, on bool, sequence int) error {
	settings := string(protocol.Marshal(object{"config": object{"streaming_mode": on}}))
	return c.call(ctx, Opening, request{http.MethodPatch, cardPath(id) + "/settings", object{"settings": settings, "sequence": sequence}, nil, &c.cards})
}

// ReplaceCard replaces all of a card, whether it is streaming or not.
func (c *Client) ReplaceCard(ctx context.Context, id, card string, sequence int) error {
	body := object{"card": object{"type": "card_json", "data": card}, "sequence": sequence}
	return c.call(ctx, Final, request{http.MethodPut, cardPath(id), body, nil, &c.cards})
}

// CardByID is the content of a message that shows a card which CreateCard made.
func CardByID(id string) string {
	return string(protocol.Marshal(object{"type": "card", "data": object{"card_id": id}}))
}

func cardPath(id string) string { return cardsPath + "/" + url.PathEscape(id) }
