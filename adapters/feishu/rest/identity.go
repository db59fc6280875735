package rest

import (
	"context"
	"errors"
	"net/http"
)

// Bot is the app's bot.
type Bot struct {
	OpenID string `json:"open_id"`
	Name   string `json:"app_name"`
}

// Bot asks who the bot is.
func (c *Client) Bot(ctx context.Context) (Bot, error) {
	var answer struct{ Bot Bot }
	err := c.call(ctx, Final, request{http.MethodGet, "/open-apis/bot/v3/info", nil, &answer, &c.messages})
	if err == nil && answer.Bot.OpenID == "" {
		err = errors.New("the app has no bot")
	}
	return answer.Bot, err
}

// Tenant asks for the key of the app's own tenant.
func (c *Client) Tenant(ctx context.Context) (string, error) {
	var answer struct {
		Tenant struct {
			Key string `json:"tenant_key"`
		}
	}
	err := c.call(ctx, Final, request{http.MethodGet, "/open-apis/tenant/v2/tenant/query", nil, data(&answer), &c.messages})
	if err == nil && answer.Tenant.Key == "" {
		err = errors.New("the answer names no tenant")
	}
	return answer.Tenant.Key, err
}

// CheckConnection asks for the address of a long connection, and does not use it.
func (c *Client) CheckConnection(ctx context.Context) error {
	return c.send(ctx, request{method: http.MethodPost, path: "/callback/ws/endpoint", body: object{"AppID": c.sdk.AppId, "AppSecret": c.sdk.AppSecret}})
}
