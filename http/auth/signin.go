package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// signInLife is how long a sign-in code can be used.
const signInLife = time.Hour

// SignInStore keeps sign-in codes where every node can find them.
type SignInStore interface {
	SaveSignIn(ctx context.Context, hash, identity string, life time.Duration) error
	// TakeSignIn returns an identity at most once. After that, or after its life, it returns "".
	TakeSignIn(ctx context.Context, hash string) (identity string, err error)
}

// NewSignInCode returns a code that RedeemSignInCode accepts once.
func NewSignInCode(ctx context.Context, store SignInStore, id Identity) (string, error) {
	if err := id.check(); err != nil {
		return "", err
	}
	identity, err := json.Marshal(id)
	if err != nil {
		return "", err
	}
	code := rand.Text()
	return code, store.SaveSignIn(ctx, hash(code), string(identity), signInLife)
}

// RedeemSignInCode uses a code up and returns whose it was.
func RedeemSignInCode(ctx context.Context, store SignInStore, code string) (Identity, error) {
	var id Identity
	identity, err := store.TakeSignIn(ctx, hash(code))
	if err != nil {
		return id, err
	}
	if identity == "" {
		return id, protocol.Errorf(protocol.CodeUnauthenticated, "this sign-in link has been used or has expired")
	}
	err = json.Unmarshal([]byte(identity), &id)
	return id, err
}

// hash is what is stored of a random secret.
func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
