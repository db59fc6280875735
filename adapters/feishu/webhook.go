package feishu

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"time"

	larkevent "github.com/larksuite/oapi-sdk-go/v3/event"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/protocol"
)

// maxSignatureAge allows for a clock that is wrong.
const maxSignatureAge = 15 * time.Minute

// hook is the body of a webhook: an event, a challenge, or either of them encrypted.
type hook struct {
	envelope
	Encrypted string `json:"encrypt"`
	Type      string `json:"type"`
	Token     string `json:"token"`
	Challenge string `json:"challenge"`
}

func (h *hook) isChallenge() bool { return h.Type == "url_verification" }

// errForged is the same whatever the cause, so that it tells nothing about the plaintext.
var errForged = protocol.Errorf(protocol.CodeUnauthenticated, "the request is not a recent one from Feishu")

// webhook does not use the SDK's handler, which is open without secrets and takes requests of any size and age.
func (b *Bot) webhook(w http.ResponseWriter, r *http.Request) error {
	body, err := api.ReadBody(w, r, api.MaxBody)
	if err != nil {
		return err
	}
	h, flaw := b.unseal(r.Header, body)
	if flaw != "" {
		b.cfg.Log.InfoContext(r.Context(), "a Feishu webhook is refused", "reason", flaw)
		return errForged
	}
	if h.isChallenge() {
		api.WriteJSON(w, http.StatusOK, map[string]string{"challenge": h.Challenge})
		return nil
	}
	answer, err := b.dispatch(r.Context(), &h.envelope)
	if err == nil {
		api.WriteJSON(w, http.StatusOK, cmp.Or(answer, new(clickAnswer)))
	}
	return err
}

// unseal returns a webhook's content, or why it cannot be trusted.
func (b *Bot) unseal(header http.Header, body []byte) (h hook, flaw string) {
	key, token := b.cfg.EncryptKey, b.cfg.VerificationToken
	if json.Unmarshal(body, &h) != nil {
		return h, "it is not a JSON object"
	}
	if (key != "") != (h.Encrypted != "") {
		return h, "LARK_ENCRYPT_KEY must be set if, and only if, the app has an Encrypt Key"
	}
	stamp := header.Get(larkevent.EventRequestTimestamp)
	if key != "" {
		plain := decrypt(h.Encrypted, key)
		if h = (hook{}); json.Unmarshal(plain, &h) != nil {
			return h, "LARK_ENCRYPT_KEY does not decrypt it"
		}
		signature := larkevent.Signature(stamp, header.Get(larkevent.EventRequestNonce), key, string(body))
		if !h.isChallenge() && !equal(signature, header.Get(larkevent.EventSignature)) { // a challenge is not signed
			return h, "its signature is wrong"
		}
	}
	switch {
	case token != "" && !equal(token, cmp.Or(h.Header.Token, h.Token)), token == "" && key == "":
		return h, "its token is not LARK_VERIFICATION_TOKEN"
	case h.isChallenge():
		return h, ""
	case h.Header.App != "" && h.Header.App != b.cfg.App.ID:
		return h, "it is for another app than LARK_APP_ID"
	case stale(stamp, h.Header.CreatedAt):
		return h, "it is stale, or this machine's clock is wrong"
	default:
		return h, ""
	}
}

// decrypt returns nonsense or nil for what was not encrypted with the key. The SDK's can panic at that.
func decrypt(encrypted, key string) []byte {
	sealed, err := base64.StdEncoding.DecodeString(encrypted)
	if err != nil || len(sealed) < 2*aes.BlockSize || len(sealed)%aes.BlockSize != 0 {
		return nil
	}
	hashed := sha256.Sum256([]byte(key))
	block, _ := aes.NewCipher(hashed[:]) // the size is right
	iv, text := sealed[:aes.BlockSize], sealed[aes.BlockSize:]
	cipher.NewCBCDecrypter(block, iv).CryptBlocks(text, text)
	return text[:len(text)-min(int(text[len(text)-1]), aes.BlockSize)]
}

// stale reports whether an event is too old, or was signed neither now nor when it
// happened. Reports differ on which of the two a retry has.
func stale(signed, happened string) bool {
	near := func(stamp string, to time.Time, window time.Duration) bool {
		at, given := parseStamp(stamp)
		return !given || to.Sub(at).Abs() <= window
	}
	now := time.Now()
	then, _ := parseStamp(happened)
	return !near(happened, now, maxEventAge) || !near(signed, now, maxSignatureAge) && !near(signed, then, maxSignatureAge)
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
