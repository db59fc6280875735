package protocol

import "time"

// KeyPrefix begins the id of an API key, which is not the key itself.
const KeyPrefix = "key_"

// The statuses of an API key.
const (
	KeyActive  = "active"
	KeyRevoked = "revoked"
)

// APIKey is what is kept of an API key.
type APIKey struct {
	ID, Name string
	// Hash is how the key is recognised, and Hint is enough of it for a person to tell which it is.
	Hash, Hint string
	User       User
	Role       string
	// Creator is the open id of the admin who made it. It is empty for a holder of the API secret.
	Creator   string
	CreatedAt time.Time
	RevokedAt time.Time // zero while it is active
}

// Revoked reports whether the key is void.
func (k *APIKey) Revoked() bool { return !k.RevokedAt.IsZero() }
