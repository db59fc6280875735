package rest

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	larkcore "github.com/larksuite/oapi-sdk-go/v3/core"
	"github.com/larksuite/oapi-sdk-go/v3/core/accesstoken"
	"github.com/larksuite/oapi-sdk-go/v3/core/accesstoken/authorizationcode"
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
	return answer.Tenant.Key, err
}

// CheckConnection asks for the address of a long connection, and does not use it.
func (c *Client) CheckConnection(ctx context.Context) error {
	return c.send(ctx, request{method: http.MethodPost, path: "/callback/ws/endpoint", body: object{"AppID": c.sdk.AppId, "AppSecret": c.sdk.AppSecret}})
}

// AuthorizeURL is where a browser logs in. challenge is for PKCE, with S256.
func (c *Client) AuthorizeURL(redirect, state, challenge string) string {
	return c.sdk.OAuthBaseUrl + "/open-apis/authen/v1/authorize?" + url.Values{
		"client_id": {c.sdk.AppId}, "response_type": {"code"}, "redirect_uri": {redirect}, "state": {state},
		"code_challenge": {challenge}, "code_challenge_method": {"S256"},
	}.Encode()
}

// Person is someone who has logged in.
type Person struct {
	Tenant string `json:"tenant_key"`
	OpenID string `json:"open_id"`
	UserID string `json:"user_id"` // only if the app may read it
}

// Redeem returns whose login a code stands for.
func (c *Client) Redeem(ctx context.Context, code, redirect, verifier string) (Person, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var person Person
	grant := authorizationcode.NewTokenRequestBuilder().Code(code).RedirectUri(redirect).CodeVerifier(verifier).Build()
	granted, err := accesstoken.NewAccessToken(c.sdk).RetrieveByAuthorizationCode(ctx, grant)
	if refusal, ok := errors.AsType[*accesstoken.AccessTokenError](err); ok {
		err = &Error{refusal.StatusCode, refusal.Code, refusal.ErrorDescription}
	}
	if err != nil {
		return person, err
	}
	asUser := larkcore.WithUserAccessToken(larkcore.StringValue(granted.Data.AccessToken))
	err = c.send(ctx, request{method: http.MethodGet, path: "/open-apis/authen/v1/user_info", into: data(&person)}, asUser)
	return person, err
}
