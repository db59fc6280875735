package rest

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// tokenMargin is how long before its end a token is replaced.
const tokenMargin = 5 * time.Minute

type token struct {
	value string
	until time.Time
}

// Authenticate checks the app's id and secret.
func (c *Client) Authenticate(ctx context.Context) error {
	_, err := c.fetchToken(ctx)
	return err
}

func (c *Client) tenantToken(ctx context.Context) (*token, error) {
	if t := c.token.Load(); t != nil && time.Now().Before(t.until) {
		return t, nil
	}
	t, err, _ := c.fetching.Do("", func() (any, error) { return c.fetchToken(ctx) })
	if err != nil {
		// Not wrapped: it is no verdict on the call that needed the token.
		return nil, fmt.Errorf("get a token with LARK_APP_ID and LARK_APP_SECRET: %s", err.Error())
	}
	return t.(*token), nil
}

func (c *Client) fetchToken(ctx context.Context) (*token, error) {
	var answer struct {
		Token  string `json:"tenant_access_token"`
		Expire int    `json:"expire"`
	}
	err := c.send(ctx, request{
		method: http.MethodPost, path: "/open-apis/auth/v3/tenant_access_token/internal",
		body: object{"app_id": c.sdk.AppId, "app_secret": c.sdk.AppSecret}, into: &answer,
	})
	if err != nil {
		return nil, err
	}
	t := &token{answer.Token, time.Now().Add(time.Duration(answer.Expire)*time.Second - tokenMargin)}
	c.token.Store(t)
	return t, nil
}
