package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/larkpal/larkpal/protocol"
)

const (
	defaultPatience = time.Minute
	firstPause      = 100 * time.Millisecond
	longestPause    = 3 * time.Second
	maxReply        = 16 << 20
)

func (c *Client) patience() time.Duration { return cmp.Or(c.Patience, defaultPatience) }

// request is a GET, or if it has a body a POST, which its key makes safe to repeat.
type request struct {
	path, key, cursor string
	body              any
}

func (c *Client) call(ctx context.Context, r request, reply any) error {
	return c.persist(ctx, false, func() error {
		response, err := c.send(ctx, r)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
		if err != nil {
			return passing{err}
		}
		if json.Unmarshal(body, reply) != nil {
			return errNotLarkPal
		}
		return nil
	})
}

var (
	errNotLarkPal = errors.New("the answer is not that of a LarkPal server: check the URL")
	errSilent     = errors.New("the server has gone silent")
)

// passing is a failure that may not last.
type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

// persist repeats an attempt while it fails in a way that may pass. Until something has
// been begun at the server, one that is not there or is rate-limiting is reported at once.
func (c *Client) persist(ctx context.Context, begun bool, attempt func() error) error {
	deadline := time.Now().Add(c.patience())
	for pause := firstPause; ; pause, begun = min(2*pause, longestPause), true {
		err := attempt()
		failure, ok := errors.AsType[passing](err)
		if !ok {
			return err
		}
		network, _ := errors.AsType[*net.OpError](err)
		turnedAway := network != nil && network.Op == "dial" || protocol.HasCode(err, protocol.CodeTooMany)
		if turnedAway && !begun || time.Now().After(deadline) {
			return failure.error
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// send returns a successful response, whose body fails if the server falls silent.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	if strings.ContainsFunc(c.Token+r.key, unicode.IsControl) {
		return nil, errors.New("a token or key cannot have line breaks or other control characters")
	}
	method, body := http.MethodGet, []byte(nil)
	if r.body != nil {
		method, body = http.MethodPost, protocol.Marshal(r.body)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	watched := &watchedBody{patience: c.patience(), cancel: cancel, alarm: time.AfterFunc(c.patience(), func() { cancel(errSilent) })}
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+r.path, bytes.NewReader(body))
	if err != nil || req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		watched.release()
		return nil, errors.New("the server's URL must be like http://localhost:3000")
	}
	for name, value := range map[string]string{
		"Authorization": "Bearer " + c.Token, "Content-Type": "application/json", "Idempotency-Key": r.key, "Last-Event-ID": r.cursor,
	} {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(req)
	if err != nil {
		watched.release()
		return nil, brokenOff(err)
	}
	watched.alarm.Stop()
	watched.ReadCloser, response.Body = response.Body, watched
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, refusal(response)
	}
	return response, nil
}

// brokenOff tells a connection that broke from a mistake, such as a bad certificate.
func brokenOff(err error) error {
	if _, bad := errors.AsType[*tls.CertificateVerificationError](err); bad || errors.Is(err, http.ErrSchemeMismatch) {
		return err
	}
	return passing{err}
}

func refusal(response *http.Response) error {
	err := fmt.Errorf("the server answered %s", response.Status)
	var told protocol.Error
	if json.NewDecoder(io.LimitReader(response.Body, maxReply)).Decode(&told) == nil && told.Code != 0 {
		told.RetryAfter, _ = strconv.Atoi(response.Header.Get("Retry-After"))
		err = &told
	}
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return passing{err}
	default:
		return err
	}
}

// watchedBody ends its request when one read takes too long. The reader's own pauses do not count.
type watchedBody struct {
	io.ReadCloser
	patience time.Duration
	alarm    *time.Timer
	cancel   context.CancelCauseFunc
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.alarm.Reset(b.patience)
	defer b.alarm.Stop()
	return b.ReadCloser.Read(p)
}

func (b *watchedBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

func (b *watchedBody) release() {
	b.alarm.Stop()
	b.cancel(nil)
}
