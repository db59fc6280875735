// Package auth says who a request comes from.
package auth

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// Identity is who a token belongs to. Its JSON is both the token's claims and the request for one.
type Identity struct {
	TenantKey string `json:"tenantKey"`
	OpenID    string `json:"openId"`
	UserID    string `json:"userId,omitempty"`
	Role      Role   `json:"role,omitempty"` // empty is RoleUser
}

// Role is what someone may do in their tenant.
type Role string

// A user chats with what is published. An admin also sets that up.
const (
	RoleUser  Role = "user"
	RoleAdmin Role = "admin"
)

// IsAdmin reports whether the identity manages its tenant.
func (id Identity) IsAdmin() bool { return id.Role == RoleAdmin }

// IsOperator reports whether the identity may start processes on the host.
func (id Identity) IsOperator() bool { return id.IsAdmin() && id.TenantKey == Operator.TenantKey }

// Operator is the person who runs the server.
var Operator = Identity{TenantKey: "default", OpenID: "operator", Role: RoleAdmin}

// User returns the part of the identity that owns data.
func (id Identity) User() protocol.User {
	return protocol.User{Tenant: id.TenantKey, OpenID: id.OpenID}
}

func (id Identity) check() error {
	if strings.TrimSpace(id.TenantKey) == "" || strings.TrimSpace(id.OpenID) == "" {
		return protocol.Errorf(protocol.CodeInvalid, "tenantKey and openId are required")
	}
	if id.Role != "" && id.Role != RoleUser && id.Role != RoleAdmin {
		return protocol.Errorf(protocol.CodeInvalid, "a role is admin or user")
	}
	return cmp.Or(run.CheckName("tenantKey", id.TenantKey), run.CheckName("openId", id.OpenID), run.CheckName("userId", id.UserID))
}

// Caller is the identity behind a request, and how long that holds.
type Caller struct {
	Identity
	Until  time.Time
	issued int64 // Unix milliseconds
}

// Token is a signed chat token, as the API returns it.
type Token struct {
	Token     string `json:"token"`
	ExpiresAt int64  `json:"expiresAt"` // Unix seconds
}

type claims struct {
	Identity
	jwt.RegisteredClaims
	// IssuedMS is finer than iat, so that a token issued just after a revocation is good.
	IssuedMS int64 `json:"iatMs,omitempty"`
}

// Authority issues and checks credentials.
type Authority struct {
	apiSecret [sha256.Size]byte // hashed, so that comparing does not reveal its length
	signing   []byte
	life      time.Duration
	parser    *jwt.Parser
	revocations
}

// New returns an Authority whose tokens are good for life. Neither secret may be
// empty. One that only issues tokens needs no store.
func New(apiSecret, signingSecret string, life time.Duration, store RevocationStore) *Authority {
	return &Authority{
		apiSecret: sha256.Sum256([]byte(apiSecret)), signing: []byte(signingSecret), life: life,
		parser:      jwt.NewParser(jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired()),
		revocations: revocations{store: store, through: map[protocol.User]int64{}, listeners: map[*func()]struct{}{}},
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

// Issue signs a token.
func (a *Authority) Issue(id Identity) (Token, error) {
	if err := id.check(); err != nil {
		return Token{}, err
	}
	now := time.Now()
	c := claims{id, jwt.RegisteredClaims{IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(now.Add(a.life))}, now.UnixMilli()}
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, c).SignedString(a.signing)
	return Token{signed, c.ExpiresAt.Unix()}, err
}

// Verify returns the caller that a token stands for.
func (a *Authority) Verify(token string) (Caller, error) {
	var c claims
	_, err := a.parser.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return a.signing, nil })
	switch {
	case token == "":
		return Caller{}, protocol.Errorf(protocol.CodeUnauthenticated, "a bearer token is required")
	case errors.Is(err, jwt.ErrTokenExpired):
		return Caller{}, protocol.Errorf(protocol.CodeUnauthenticated, "the token has expired")
	case err != nil || c.check() != nil:
		return Caller{}, protocol.Errorf(protocol.CodeUnauthenticated, "the token is not valid")
	}
	caller := Caller{c.Identity, c.ExpiresAt.Time, c.IssuedMS}
	if c.IssuedMS == 0 && c.IssuedAt != nil {
		caller.issued = c.IssuedAt.UnixMilli()
	}
	if a.Revoked(caller) {
		return Caller{}, protocol.Errorf(protocol.CodeUnauthenticated, "the token has been revoked")
	}
	return caller, nil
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
