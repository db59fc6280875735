package auth

import (
	"crypto/sha256"
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/larkpal/larkpal/protocol"
)

// maxParsed bounds the tokens that are remembered, so as not to parse them again.
const maxParsed = 1024

var errExpired = protocol.Errorf(protocol.CodeUnauthenticated, "the token has expired")

// Token is a signed chat token, as the API returns it.
type Token struct {
	Token     string `json:"token"`
	ExpiresAt int64  `json:"expiresAt"` // Unix seconds
}

type claims struct {
	Identity
	jwt.RegisteredClaims
	// IssuedMS is finer than iat, so that a token issued just after a revocation is good.
	IssuedMS int64  `json:"iatMs,omitempty"`
	Key      string `json:"apiKeyId,omitempty"`
}

// Issue signs a token.
func (a *Authority) Issue(id Identity) (Token, error) { return a.issue(id, "") }

func (a *Authority) issue(id Identity, key string) (Token, error) {
	if err := id.check(); err != nil {
		return Token{}, err
	}
	now := time.Now()
	c := claims{id, jwt.RegisteredClaims{IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(now.Add(a.life))}, now.UnixMilli(), key}
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, c).SignedString(a.signing)
	return Token{signed, c.ExpiresAt.Unix()}, err
}

func (a *Authority) verifyToken(token string) (Caller, error) {
	caller, err := a.parseOnce(token)
	if err == nil && caller.Key != "" {
		_, err = a.findKey(caller.Key)
	}
	switch {
	case err != nil:
		return Caller{}, err
	case !time.Now().Before(caller.Until):
		return Caller{}, errExpired
	case a.Revoked(caller):
		return Caller{}, protocol.Errorf(protocol.CodeUnauthenticated, "the token has been revoked")
	}
	return caller, nil
}

func (a *Authority) parseOnce(token string) (Caller, error) {
	sum := sha256.Sum256([]byte(token))
	a.parsedMu.RLock()
	caller, ok := a.parsed[sum]
	a.parsedMu.RUnlock()
	if ok {
		return caller, nil
	}
	caller, err := a.parse(token)
	if err != nil {
		return Caller{}, err
	}
	a.parsedMu.Lock()
	defer a.parsedMu.Unlock()
	if len(a.parsed) == maxParsed {
		clear(a.parsed)
	}
	a.parsed[sum] = caller
	return caller, nil
}

func (a *Authority) parse(token string) (Caller, error) {
	var c claims
	_, err := a.parser.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return a.signing, nil })
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return Caller{}, errExpired
	case err != nil || c.check() != nil:
		return Caller{}, protocol.Errorf(protocol.CodeUnauthenticated, "the token is not valid")
	}
	if c.IssuedMS == 0 && c.IssuedAt != nil {
		c.IssuedMS = c.IssuedAt.UnixMilli()
	}
	return Caller{Identity: c.Identity, Key: c.Key, Until: c.ExpiresAt.Time, issued: c.IssuedMS}, nil
}
