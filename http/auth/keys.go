package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const (
	keyPrefix = "lb_sk_"
	keyLength = len(keyPrefix) + 32 // base32, so 160 random bits
	hintChars = 4
)

// never is when an API key expires.
var never = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// KeyStore keeps API keys where every node can find them.
type KeyStore interface {
	AddKey(ctx context.Context, key protocol.APIKey) (protocol.APIKey, error)
	// Key returns nil for an unknown id.
	Key(ctx context.Context, id string) (*protocol.APIKey, error)
	Keys(ctx context.Context, q catalog.Query) (catalog.Page[protocol.APIKey], error)
	ChangedKeys(ctx context.Context, since time.Time) ([]protocol.APIKey, error)
	RevokeKey(ctx context.Context, id string) error
}

// KeyRequest asks for an API key.
type KeyRequest struct {
	Name   string `json:"name"`
	Role   Role   `json:"role" required:"false" enum:"admin,user" doc:"The default is user."`
	Tenant string `json:"tenant_key" required:"false" doc:"The default is the caller's."`
	OpenID string `json:"open_id" required:"false" doc:"Whose conversations the key has. By default it is a user of its own."`
}

// CreateKey makes an API key for an admin, and returns its text, which is not kept.
func (a *Authority) CreateKey(ctx context.Context, by Caller, req KeyRequest) (key protocol.APIKey, text string, err error) {
	id := protocol.NewID(protocol.KeyPrefix)
	text = keyPrefix + strings.ToLower(rand.Text() + rand.Text())[:keyLength-len(keyPrefix)]
	key = protocol.APIKey{
		ID: id, Name: strings.TrimSpace(req.Name), Hash: hash(text), Hint: keyPrefix + "…" + text[keyLength-hintChars:],
		User: protocol.User{Tenant: cmp.Or(req.Tenant, by.TenantKey), OpenID: cmp.Or(req.OpenID, id)}, Role: string(cmp.Or(req.Role, RoleUser)),
	}
	if err := checkKey(key); err != nil {
		return key, "", err
	}
	if by.Credential != BySecret {
		if err := a.mayGrant(ctx, by, key); err != nil {
			return key, "", err
		}
		key.Creator = by.OpenID
	}
	if key, err = a.store.AddKey(ctx, key); err != nil {
		return key, "", err
	}
	a.learn(nil, key)
	return key, text, nil
}

func checkKey(key protocol.APIKey) error {
	if key.Name == "" || utf8.RuneCountInString(key.Name) > catalog.MaxName || strings.ContainsFunc(key.Name, unicode.IsControl) {
		return protocol.Errorf(protocol.CodeInvalid, "name must be one line of 1 to %d characters", catalog.MaxName).At("name", nil)
	}
	check := func(field, value string) error {
		if strings.TrimSpace(value) == "" {
			return protocol.Errorf(protocol.CodeInvalid, "%s must not be blank", field).At(field, value)
		}
		if err := run.CheckName(field, value); err != nil {
			return protocol.Public(err).At(field, nil)
		}
		return nil
	}
	return cmp.Or(check("tenant_key", key.User.Tenant), check("open_id", key.User.OpenID))
}

// mayGrant keeps an admin from reading another person's conversations by way of a key.
// The user of a key that the admin made is no such person: the admin has seen that key.
func (a *Authority) mayGrant(ctx context.Context, by Caller, key protocol.APIKey) error {
	if !by.manages(key.User.Tenant) {
		return protocol.Errorf(protocol.CodeForbidden, "only the operator may make keys for another tenant").At("tenant_key", key.User.Tenant)
	}
	if key.User.OpenID == key.ID || key.User == by.User() {
		return nil
	}
	first, err := a.Key(ctx, by, key.User.OpenID)
	if protocol.HasCode(err, protocol.CodeNotFound) || err == nil && (first.User != key.User || first.Creator != by.OpenID || first.User.Tenant != by.TenantKey) {
		return protocol.Errorf(protocol.CodeForbidden,
			"a key for another person could read their conversations, so only the API secret makes one; leave open_id out for a key that is a user of its own").At("open_id", key.User.OpenID)
	}
	return err
}

// Key returns a key that an admin manages.
func (a *Authority) Key(ctx context.Context, by Caller, id string) (key *protocol.APIKey, err error) {
	if protocol.IsID(protocol.KeyPrefix, id) {
		key, err = a.store.Key(ctx, id)
	}
	if err == nil && (key == nil || !by.manages(key.User.Tenant)) {
		return nil, protocol.Errorf(protocol.CodeNotFound, "no such API key")
	}
	return key, err
}

// Keys returns a page of the keys that an admin manages.
func (a *Authority) Keys(ctx context.Context, by Caller, q catalog.Query) (catalog.Page[protocol.APIKey], error) {
	if !by.IsOperator() {
		q = q.Where("tenant_key", catalog.Equals, by.TenantKey)
	}
	return a.store.Keys(ctx, q)
}

// RevokeKey voids a key, and the tokens that were given for it. Other nodes follow at their next Refresh.
func (a *Authority) RevokeKey(ctx context.Context, by Caller, id string) error {
	key, err := a.Key(ctx, by, id)
	if err != nil {
		return err
	}
	if err := a.store.RevokeKey(ctx, id); err != nil {
		return err
	}
	key.RevokedAt = time.Now()
	a.learn(nil, *key)
	return nil
}

// Exchange returns a chat token that stands for an API key and dies with it.
func (a *Authority) Exchange(key string) (Token, error) {
	caller, err := a.verifyKey(strings.TrimSpace(key))
	if err != nil {
		return Token{}, err
	}
	return a.issue(caller.Identity, caller.Key)
}

func (a *Authority) verifyKey(text string) (Caller, error) {
	var key *protocol.APIKey
	var err error
	if len(text) == keyLength {
		key, err = a.findKey(hash(text))
	}
	switch {
	case err != nil:
		return Caller{}, err
	case key == nil:
		return Caller{}, protocol.Errorf(protocol.CodeUnauthenticated, "the API key is not valid")
	case key.Revoked():
		return Caller{}, protocol.Errorf(protocol.CodeUnauthenticated, "the API key has been revoked")
	}
	return Caller{Identity: Identity{TenantKey: key.User.Tenant, OpenID: key.User.OpenID, Role: Role(key.Role)}, Credential: ByKey, Key: key.ID, Until: never}, nil
}
