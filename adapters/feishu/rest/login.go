package rest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	larkcore "github.com/larksuite/oapi-sdk-go/v3/core"

	"github.com/larkpal/larkpal/protocol"
)

// userTokenPath is the older of two. The newer, which the SDK calls, refuses every PKCE
// verifier with the code 20049: https://github.com/larksuite/oapi-sdk-go/issues/230
const userTokenPath = "/open-apis/authen/v2/oauth/token"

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
func (c *Client) Redeem(ctx context.Context, code, redirect, verifier string) (person Person, err error) {
	token, err := c.userToken(ctx, object{
		"grant_type": "authorization_code", "client_id": c.sdk.AppId, "client_secret": c.sdk.AppSecret,
		"code": code, "redirect_uri": redirect, "code_verifier": verifier,
	})
	if err != nil {
		return person, err
	}
	err = c.send(ctx, request{method: http.MethodGet, path: "/open-apis/authen/v1/user_info", into: data(&person)}, larkcore.WithUserAccessToken(token))
	if err == nil && (person.Tenant == "" || person.OpenID == "") {
		err = errors.New("the login names no tenant or no user")
	}
	return person, err
}

// userToken goes around the SDK, which cannot decode this path's refusals.
func (c *Client) userToken(ctx context.Context, grant object) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, c.sdk.BaseUrl+userTokenPath, bytes.NewReader(protocol.Marshal(grant)))
	if err != nil {
		return "", err
	}
	r.Header.Set("Content-Type", "application/json; charset=utf-8")
	res, err := c.sdk.HttpClient.Do(r)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err != nil {
		return "", err
	}
	var granted struct {
		Token string `json:"access_token"`
	}
	err = decode(res.StatusCode, body, &granted)
	return granted.Token, err
}
