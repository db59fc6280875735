// Package rest calls Feishu's REST API within its limits.
//
// The SDK carries the requests. The tenant token is kept here, because the SDK's
// cache is shared by the whole process and goes on giving a token that was rejected.
package rest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	larkcore "github.com/larksuite/oapi-sdk-go/v3/core"
	"golang.org/x/sync/singleflight"

	"github.com/larkpal/larkpal/hub/run"
)

const (
	// permits keeps to 50 calls a second and 1,000 a minute, when each rests for a second.
	permits = 16
	// sendsPerSecond is one less than a chat takes.
	sendsPerSecond = 4

	callTimeout     = 15 * time.Second
	downloadTimeout = 2 * time.Minute
	maxPause        = 60 // seconds
)

// App is a custom app, and where it lives.
type App struct {
	ID, Secret string
	// OpenURL serves the API and the long connection, and AccountsURL the login.
	OpenURL, AccountsURL string
}

// Client is safe for concurrent use. It keeps to the app's limits provided that
// no other client writes for the app, and calls nothing until it is asked to.
type Client struct {
	sdk    *larkcore.Config
	http   *http.Client
	second time.Duration

	cards, messages gate
	chats           chatGates

	token    atomic.Pointer[token]
	fetching singleflight.Group
}

// New returns a client whose limits count in seconds of the given length.
func New(app App, second time.Duration) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 2 * permits
	c := &Client{
		http: &http.Client{Transport: transport}, second: second,
		cards: gate{rest: second, free: permits}, messages: gate{rest: second, free: permits},
		chats: chatGates{rest: second / sendsPerSecond, gates: map[string]*chatGate{}},
	}
	c.sdk = &larkcore.Config{
		BaseUrl: app.OpenURL, OAuthBaseUrl: app.AccountsURL, AppId: app.ID, AppSecret: app.Secret,
		HttpClient: bounded{c.http}, Logger: SDKLog{}, Serializable: &larkcore.DefaultSerialization{},
	}
	return c
}

// Close drops the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// bounded keeps the SDK from reading a file of any size into memory.
type bounded struct{ *http.Client }

func (b bounded) Do(r *http.Request) (*http.Response, error) {
	res, err := b.Client.Do(r)
	if err == nil {
		res.Body = http.MaxBytesReader(nil, res.Body, run.MaxFileBytes)
	}
	return res, err
}

// request is one call of the API.
type request struct {
	method, path string
	body         any
	// into takes the answer: its JSON, or if it is an io.Writer, a file.
	into any
	gate *gate
}

type object = map[string]any

// data is for an answer that has its fields under "data".
func data(into any) any {
	return &struct {
		Data any `json:"data"`
	}{into}
}

// call makes a request as the app, in its turn.
func (c *Client) call(ctx context.Context, rank Rank, r request) error {
	return c.callWhen(ctx, r.gate, rank, nil, func() request { return r })
}

// callWhen is call for a request that is only made up when its turn has come.
func (c *Client) callWhen(ctx context.Context, g *gate, rank Rank, hurry <-chan struct{}, build func() request) error {
	for retried := false; ; retried = true {
		t, err := c.tenantToken(ctx)
		if err == nil {
			err = g.enter(ctx, rank, hurry)
		}
		if err != nil {
			return err
		}
		err = c.send(ctx, build(), larkcore.WithTenantAccessToken(t.value))
		g.leave()
		if FaultOf(err) != BadToken {
			return err
		}
		if c.token.CompareAndSwap(t, nil); retried {
			return errors.New("a token that Feishu has just given is rejected")
		}
	}
}

func (c *Client) send(ctx context.Context, r request, options ...larkcore.RequestOptionFunc) error {
	timeout := callTimeout
	file, isFile := r.into.(io.Writer)
	if isFile {
		timeout, options = downloadTimeout, append(options, larkcore.WithFileDownload())
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	res, err := larkcore.Request(ctx, &larkcore.ApiReq{HttpMethod: r.method, ApiPath: r.path, Body: r.body}, c.sdk, options...)
	if err != nil {
		return err
	}
	if isFile && res.StatusCode == http.StatusOK {
		_, err := file.Write(res.RawBody)
		return err
	}
	err = decode(res.StatusCode, res.RawBody, r.into)
	if refusal, ok := errors.AsType[*Error](err); ok && r.gate != nil && (refusal.Code == codeRateLimited || refusal.Status == http.StatusTooManyRequests) {
		seconds, _ := strconv.Atoi(res.Header.Get("X-Ogw-Ratelimit-Reset"))
		r.gate.pause(time.Duration(min(max(seconds, 1), maxPause)) * c.second)
	}
	return err
}

// decode reads an answer into what is not nil, or returns the [Error] that it is.
func decode(status int, body []byte, into any) error {
	var head struct {
		Code int    `json:"code"`
		Msg  string `json:"msg"`
	}
	switch {
	case json.Unmarshal(body, &head) != nil, head.Code != 0, status != http.StatusOK:
		return &Error{status, head.Code, head.Msg}
	case into == nil:
		return nil
	default:
		return json.Unmarshal(body, into)
	}
}
