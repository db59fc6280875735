package catalog

import (
	"encoding/json"

	"github.com/larkpal/larkpal/protocol"
)

// Masked stands for a stored secret in a Spec. Saving it there keeps the secret.
const Masked = "********"

// Secretive is a pointer to a Spec that holds secrets.
type Secretive interface {
	// MapSecrets replaces each secret with what replace returns. field is its path, such as config.api_key.
	MapSecrets(replace func(field, value string) string)
}

// seal moves a spec's secrets into a ciphertext, which is of no use under another id.
// Each is encrypted alone, so that one can be replaced when the others can no longer be read.
func (c *Catalog) seal(id string, spec any, before []byte) (sealed []byte, err error) {
	secretive, ok := spec.(Secretive)
	if !ok {
		return nil, nil
	}
	old, secrets := ciphertexts(before), map[string][]byte{}
	secretive.MapSecrets(func(field, value string) string {
		switch {
		case value == "":
			return ""
		case value != Masked:
			secrets[field] = c.aead.Seal(nil, nil, []byte(value), binding(id, field))
		case old[field] != nil:
			secrets[field] = old[field]
		default:
			err = protocol.Errorf(protocol.CodeInvalid, "%s has no stored value to keep: give the secret itself", field).At(field, nil)
		}
		return Masked
	})
	return protocol.Marshal(secrets), err
}

// open reverses seal. Secrets that are not masked stay as they are.
func (c *Catalog) open(id string, spec any, sealed []byte) (err error) {
	if secretive, ok := spec.(Secretive); ok {
		secrets := ciphertexts(sealed)
		secretive.MapSecrets(func(field, value string) string {
			if value != Masked {
				return value
			}
			secret, failure := c.aead.Open(nil, nil, secrets[field], binding(id, field))
			if failure != nil {
				err = protocol.Errorf(protocol.CodeInternal, "%s of %s cannot be decrypted, as happens when LARKPAL_ENCRYPTION_KEY changes: set it again", field, id)
			}
			return string(secret)
		})
	}
	return err
}

func ciphertexts(sealed []byte) (byField map[string][]byte) {
	_ = json.Unmarshal(sealed, &byField) // if there are none, each is then found missing
	return byField
}

func binding(id, field string) []byte { return []byte("resource\x00" + id + "\x00" + field) }
