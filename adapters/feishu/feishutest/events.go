package feishutest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

// ackTimeout is real time, however short a Second is.
const ackTimeout = 3 * time.Second

// Say sends a person's message to the app, again and again until it is acknowledged, and returns its id at once.
func (s *Server) Say(in Incoming) string {
	e := s.Compose(in)
	s.workers.Go(func() {
		for s.Push(e) != nil {
			select {
			case <-time.After(s.cfg.Second):
			case <-s.ctx.Done():
				return
			}
		}
	})
	return e.Message
}

// Push tells the app of an event once: by webhook if it has one, or else on any one of its connections.
func (s *Server) Push(e Event) error {
	_, err := s.push(e)
	return err
}

// PushToAll sends an event on all connections at the same moment.
func (s *Server) PushToAll(e Event) error {
	sockets := s.connected()
	errs := make([]error, len(sockets))
	var pushes sync.WaitGroup
	for i, socket := range sockets {
		pushes.Go(func() { _, errs[i] = socket.push(s.ctx, e.payload("")) })
	}
	pushes.Wait()
	return errors.Join(errs...)
}

// Click presses a button that a message had when it was looked at, and returns the toast in English.
func (s *Server) Click(who Person, m Message, label string, form map[string]any) (toast string, err error) {
	if m.Buttons[label] == nil {
		return "", fmt.Errorf("no button %q among %v", label, m.Buttons)
	}
	body, err := s.push(Event{m.ID, "card.action.trigger", cmp.Or(who.Tenant, Tenant), time.Now(), object{
		"operator": object{"open_id": who.OpenID, "tenant_key": cmp.Or(who.Tenant, Tenant)},
		"action":   object{"tag": "button", "value": m.Buttons[label], "form_value": form},
		"context":  object{"open_message_id": m.ID},
	}})
	if err != nil {
		return "", err
	}
	var answer struct {
		Toast struct{ I18n map[string]string }
	}
	err = json.Unmarshal(body, &answer)
	return answer.Toast.I18n["en_us"], err
}

func (s *Server) push(e Event) ([]byte, error) {
	var webhook *Webhook
	if s.locked(func() { webhook = s.webhook }); webhook != nil {
		return webhook.post(s.ctx, e)
	}
	sockets := s.connected()
	if len(sockets) == 0 {
		return nil, errors.New("the app is not connected")
	}
	return sockets[time.Now().UnixMicro()%int64(len(sockets))].push(s.ctx, e.payload(""))
}

func (e Event) payload(token string) []byte {
	at := e.at.UnixMilli()
	if e.kind == "card.action.trigger" {
		at = e.at.UnixMicro()
	}
	header := object{"event_id": newID(""), "event_type": e.kind, "create_time": encode(at), "token": token, "app_id": AppID, "tenant_key": e.tenant}
	return []byte(encode(object{"schema": "2.0", "header": header, "event": e.body}))
}

// Webhook is where an app takes its events, and with which secrets.
type Webhook struct{ URL, Token, EncryptKey string }

// UseWebhook sends events there from now on.
func (s *Server) UseWebhook(w Webhook) { s.locked(func() { s.webhook = &w }) }

// Seal returns the body of an event's request, and its headers in pairs, as if it were sent at a given time.
func (w Webhook) Seal(e Event, at time.Time) (body string, header []string) {
	body = w.encrypt(e.payload(w.Token))
	if w.EncryptKey == "" {
		return body, nil
	}
	stamp, nonce := encode(at.Unix()), rand.Text()
	signature := fmt.Sprintf("%x", sha256.Sum256([]byte(stamp+nonce+w.EncryptKey+body)))
	return body, []string{"X-Lark-Request-Timestamp", stamp, "X-Lark-Request-Nonce", nonce, "X-Lark-Signature", signature}
}

// Challenge returns the body with which Feishu tries a webhook out.
func (w Webhook) Challenge(challenge string) string {
	return w.encrypt([]byte(encode(object{"type": "url_verification", "token": w.Token, "challenge": challenge})))
}

func (w Webhook) encrypt(plain []byte) string {
	if w.EncryptKey == "" {
		return string(plain)
	}
	key := sha256.Sum256([]byte(w.EncryptKey))
	block, _ := aes.NewCipher(key[:]) // the size is right
	padding := aes.BlockSize - len(plain)%aes.BlockSize
	sealed := append(append([]byte(rand.Text()[:aes.BlockSize]), plain...), bytes.Repeat([]byte{byte(padding)}, padding)...)
	cipher.NewCBCEncrypter(block, sealed[:aes.BlockSize]).CryptBlocks(sealed[aes.BlockSize:], sealed[aes.BlockSize:])
	return encode(object{"encrypt": base64.StdEncoding.EncodeToString(sealed)})
}

func (w Webhook) post(ctx context.Context, e Event) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	body, header := w.Seal(e, time.Now())
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewBufferString(body))
	if err != nil {
		return nil, err
	}
	r.Close = true
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	res, err := http.DefaultClient.Do(r)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the webhook answered %s", res.Status)
	}
	return io.ReadAll(res.Body)
}
