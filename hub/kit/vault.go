package kit

import (
	"context"
	"crypto/cipher"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/larkpal/larkpal/protocol"
)

const (
	credentialName = `[A-Za-z0-9_-]{1,64}`
	maxCredential  = 8 << 10
	maxCredentials = 64 // of one user
)

var validCredentialName = regexp.MustCompile(`^` + credentialName + `$`)

// CredentialStore keeps users' encrypted credentials for all nodes.
type CredentialStore interface {
	// Credentials returns a user's, by name.
	Credentials(ctx context.Context, user protocol.User) (map[string][]byte, error)
	// SaveCredential adds or replaces one. It reports false if the user has limit others.
	SaveCredential(ctx context.Context, user protocol.User, name string, sealed []byte, limit int) (bool, error)
	// DeleteCredential reports whether there was one to delete.
	DeleteCredential(ctx context.Context, user protocol.User, name string) (bool, error)
}

// Vault keeps the secrets that users give to MCP servers. A value leaves it only in a kit.
type Vault struct {
	store CredentialStore
	aead  cipher.AEAD
}

// NewVault returns a vault that encrypts with aead, which must make its own nonces.
func NewVault(store CredentialStore, aead cipher.AEAD) *Vault { return &Vault{store, aead} }

// Set adds or replaces a credential. Space around the value is dropped.
func (v *Vault) Set(ctx context.Context, user protocol.User, name, value string) error {
	value = strings.TrimSpace(value)
	switch {
	case !validCredentialName.MatchString(name):
		return protocol.Errorf(protocol.CodeInvalid, "a credential's name is 1 to 64 ASCII letters, digits, - and _")
	case len(value) > maxCredential:
		return protocol.TooLarge("a credential", maxCredential)
	case value == "" || strings.ContainsFunc(value, unicode.IsControl):
		return protocol.Errorf(protocol.CodeInvalid, "a credential's value must be one line of text")
	case hasExpansion(value):
		return protocol.Errorf(protocol.CodeInvalid, "a credential's value cannot have ${ in it")
	}
	saved, err := v.store.SaveCredential(ctx, user, name, v.aead.Seal(nil, nil, []byte(value), binding(user, name)), maxCredentials)
	if err == nil && !saved {
		return protocol.Errorf(protocol.CodeInvalid, "a user can have at most %d credentials", maxCredentials)
	}
	return err
}

// Names lists a user's credentials in order.
func (v *Vault) Names(ctx context.Context, user protocol.User) ([]string, error) {
	sealed, err := v.store.Credentials(ctx, user)
	return slices.Sorted(maps.Keys(sealed)), err
}

// Delete removes a credential.
func (v *Vault) Delete(ctx context.Context, user protocol.User, name string) error {
	if validCredentialName.MatchString(name) {
		if found, err := v.store.DeleteCredential(ctx, user, name); found || err != nil {
			return err
		}
	}
	return protocol.Errorf(protocol.CodeNotFound, "no such credential")
}

// reveal returns the values of those names that the user has.
func (v *Vault) reveal(ctx context.Context, user protocol.User, names []string) (map[string]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	stored, err := v.store.Credentials(ctx, user)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, name := range names {
		sealed, ok := stored[name]
		if !ok {
			continue
		}
		value, err := v.aead.Open(nil, nil, sealed, binding(user, name))
		if err != nil {
			return nil, protocol.Errorf(protocol.CodeInternal,
				"your credential %s cannot be decrypted, as happens when LARKPAL_ENCRYPTION_KEY changes: set it again, or delete it", name)
		}
		values[name] = string(value)
	}
	return values, nil
}

// binding ties a ciphertext to its row, so that it is of no use in another.
func binding(user protocol.User, name string) []byte {
	return fmt.Appendf(nil, "credential\x00%s\x00%s\x00%s", user.Tenant, user.OpenID, name)
}
