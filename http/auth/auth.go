// Package auth says who a request comes from: the bearer of a chat token or an API key, or a
// holder of the API secret. Checking a known credential takes no query. A revocation holds
// at once on the node that takes it, and on the others after their next Refresh.
package auth

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/larkpal/larkpal/protocol"
)

// SecretHeader carries the API secret.
const SecretHeader = "X-Internal-Secret"

// Credential is the kind of thing that a caller has shown.
type Credential uint8

// The credentials.
const (
	ByToken Credential = iota
	ByKey
	BySecret
)

// Caller is the identity behind a request, and how long that holds.
type Caller struct {
	Identity
	Credential Credential
	// Key is the id of the caller's API key, or of the one that its token was given for.
	Key    string
	Until  time.Time
	issued int64 // Unix milliseconds
}

// Authority issues and checks credentials.
type Authority struct {
	apiSecret [sha256.Size]byte // hashed, so that comparing does not reveal its length
	signing   []byte
	life      time.Duration
	parser    *jwt.Parser
	ledger

	parsedMu sync.RWMutex
	parsed   map[[sha256.Size]byte]Caller // tokens with a good signature, by their hash
}

// New returns an Authority whose tokens are good for life. Neither secret may be
// empty. One that only issues tokens needs no store.
func New(apiSecret, signingSecret string, life time.Duration, store Store) *Authority {
	return &Authority{
		apiSecret: sha256.Sum256([]byte(apiSecret)), signing: []byte(signingSecret), life: life,
		parser: jwt.NewParser(jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired()),
		ledger: ledger{store: store, through: map[protocol.User]int64{}, keys: map[string]*protocol.APIKey{}, listeners: map[*func()]struct{}{}},
		parsed: map[[sha256.Size]byte]Caller{},
	}
}

// CheckSecret refuses anything but the API secret.
func (a *Authority) CheckSecret(secret string) error {
	given := sha256.Sum256([]byte(secret))
	if subtle.ConstantTimeCompare(given[:], a.apiSecret[:]) != 1 {
		return protocol.Errorf(protocol.CodeUnauthenticated, "the API secret is missing or wrong")
	}
	return nil
}

// Verify returns the caller that a chat token or an API key stands for.
func (a *Authority) Verify(credential string) (Caller, error) {
	switch {
	case credential == "":
		return Caller{}, protocol.Errorf(protocol.CodeUnauthenticated, "a bearer token is required")
	case strings.HasPrefix(credential, keyPrefix):
		return a.verifyKey(credential)
	default:
		return a.verifyToken(credential)
	}
}

// VerifyOrSecret is Verify for the routes that also take the API secret, whose holder is the operator.
func (a *Authority) VerifyOrSecret(r *http.Request) (Caller, error) {
	secret, bearer := r.Header.Get(SecretHeader), Bearer(r)
	switch {
	case secret == "" && bearer == "":
		return Caller{}, protocol.Errorf(protocol.CodeUnauthenticated, "the API secret in X-Internal-Secret, or a bearer token, is required")
	case secret == "":
		return a.Verify(bearer)
	}
	if err := a.CheckSecret(secret); err != nil {
		return Caller{}, err
	}
	return Caller{Identity: Operator, Credential: BySecret, Until: never}, nil
}

// Bearer returns the credential in a request's Authorization header, or "".
func Bearer(r *http.Request) string {
	scheme, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(credential)
}

// StreamToken is Bearer for the routes that a browser opens without setting
// headers. They also take ?token=.
func StreamToken(r *http.Request) string { return cmp.Or(Bearer(r), r.URL.Query().Get("token")) }
