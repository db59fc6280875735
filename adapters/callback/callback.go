// Package callback posts a task's end, signed, to the URL that its caller named.
package callback

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/larkpal/larkpal/adapters/egress"
	"github.com/larkpal/larkpal/hub/task"
)

const maxResponseHeader = 64 << 10

// Courier implements [task.Courier]. It reaches any address, so take URLs only from those who are trusted.
type Courier struct {
	secret []byte
	client *http.Client
}

// New returns a Courier that signs with the secret. It keeps no connection open.
func New(secret string) *Courier {
	return &Courier{[]byte(secret), &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, MaxResponseHeaderBytes: maxResponseHeader},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Deliver implements [task.Courier]. Only a 2xx status is success. The response's body is not read.
func (c *Courier) Deliver(ctx context.Context, t *task.Task) error {
	report := map[string]any{"taskId": t.ID, "status": task.Success, "result": t.Result}
	if t.Error != nil {
		report = map[string]any{"taskId": t.ID, "status": task.Failed, "error": t.Error.Message}
	}
	body, err := json.Marshal(report)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.Callback.URL, bytes.NewReader(body))
	if err != nil {
		return egress.WithoutURL(err)
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, c.secret)
	mac.Write([]byte(timestamp + "."))
	mac.Write(body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-LarkPal-Timestamp", timestamp)
	request.Header.Set("X-LarkPal-Signature", "sha256="+hex.EncodeToString(mac.Sum(nil)))

	response, err := c.client.Do(request)
	if err != nil {
		return egress.WithoutURL(err)
	}
	response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered %d", response.StatusCode)
	}
	return nil
}
