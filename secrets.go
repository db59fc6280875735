package larkpal

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	secretsFolder = ".secrets"
	keyBytes      = 32
)

// secrets are a Config's, with the missing ones made.
type secrets struct {
	api, signing string
	encryption   []byte
	cipher       cipher.AEAD // AES-GCM under that key, which makes its own nonces
}

// secretSource is a variable, and the file in the workspace that stands in while it is not given.
type secretSource struct{ given, variable, file string }

func (c *Config) apiSecret() secretSource {
	return secretSource{c.APISecret, "LARKPAL_API_SECRET", "api-secret"}
}

func (c *Config) encryptionKey() secretSource {
	return secretSource{c.EncryptionKey, "LARKPAL_ENCRYPTION_KEY", "encryption-key"}
}

func (c *Config) secretFile(s secretSource) string {
	return filepath.Join(c.Workspace, secretsFolder, s.file)
}

func (c *Config) secrets() (secrets, error) {
	api, err := c.secret(c.apiSecret())
	if err != nil {
		return secrets{}, err
	}
	key, err := c.secret(c.encryptionKey())
	if err != nil {
		return secrets{}, err
	}
	decode := base64.StdEncoding.DecodeString
	if len(key) == hex.EncodedLen(keyBytes) {
		decode = hex.DecodeString
	}
	encryption, err := decode(key)
	if err != nil || len(encryption) != keyBytes {
		return secrets{}, fmt.Errorf("LARKPAL_ENCRYPTION_KEY must be %d bytes in hex or base64", keyBytes)
	}
	block, err := aes.NewCipher(encryption)
	if err != nil {
		return secrets{}, err
	}
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	return secrets{api: api, signing: cmp.Or(c.JWTSecret, api), encryption: encryption, cipher: gcm}, err
}

// secret returns the given value, or else the workspace's, which it makes the first time.
func (c *Config) secret(s secretSource) (string, error) {
	if s.given != "" {
		return s.given, nil
	}
	if c.RedisURL != "" {
		return "", fmt.Errorf("%s must be set, to the same value on every node of a cluster", s.variable)
	}
	path := c.secretFile(s)
	kept, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createSecret(path); err == nil {
			kept, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return "", fmt.Errorf("keep %s in the workspace: %w", s.variable, err)
	}
	if secret := strings.TrimSpace(string(kept)); secret != "" {
		return secret, nil
	}
	return "", fmt.Errorf("%s is empty: restore it, or set %s", path, s.variable)
}

// createSecret puts a whole new secret at path, unless another process is first.
func createSecret(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "new-") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	key := make([]byte, keyBytes)
	rand.Read(key)
	_, err = fmt.Fprintf(file, "%x\n", key)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Link(file.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
