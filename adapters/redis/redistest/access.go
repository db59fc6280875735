package redistest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

// Option changes what the servers allow.
type Option func(*access)

// WithPassword lets in only this ACL user. An empty name is the default user.
func WithPassword(user, password string) Option {
	return func(a *access) { a.user, a.password = user, password }
}

// WithTLS accepts only TLS, with a certificate that is its own authority.
func WithTLS() Option {
	return func(a *access) { a.tls = &tls.Config{RootCAs: x509.NewCertPool()} }
}

// WithConfig adds lines to each server's configuration file.
func WithConfig(lines ...string) Option {
	return func(a *access) { a.extra = append(a.extra, lines...) }
}

// access is what all servers of one set-up ask of clients and of each other.
type access struct {
	user, password string
	tls            *tls.Config // for clients
	cert, key      string      // files
	extra          []string
}

func newAccess(dir string, options []Option) (a access, err error) {
	for _, option := range options {
		option(&a)
	}
	if a.tls != nil {
		err = a.makeCertificate(dir)
	}
	return a, err
}

func (a *access) makeCertificate(dir string) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "redistest"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return err
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return err
	}
	if dir, err = os.MkdirTemp(dir, "tls-"); err != nil {
		return err
	}
	a.cert, a.key = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	a.tls.RootCAs.AppendCertsFromPEM(certPEM)
	if err := os.WriteFile(a.cert, certPEM, 0o600); err != nil {
		return err
	}
	return os.WriteFile(a.key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600)
}

// config returns the lines that make a server listen on port under these terms.
func (a access) config(port string) []string {
	lines := []string{"port " + port}
	if a.tls != nil {
		lines = []string{
			"port 0", "tls-port " + port, "tls-auth-clients no", "tls-replication yes", "tls-cluster yes",
			fmt.Sprintf("tls-cert-file %q", a.cert), fmt.Sprintf("tls-ca-cert-file %q", a.cert), fmt.Sprintf("tls-key-file %q", a.key),
		}
	}
	switch {
	case a.user != "":
		lines = append(lines, "user default off", fmt.Sprintf("user %s on %q ~* &* +@all", a.user, ">"+a.password), "masteruser "+a.user)
	case a.password != "":
		lines = append(lines, fmt.Sprintf("requirepass %q", a.password))
	}
	return append(append(lines, fmt.Sprintf("masterauth %q", a.password)), a.extra...)
}

// url returns an address whose scheme ends in suffix.
func (a access) url(suffix, host string, parameters url.Values) string {
	u, query := url.URL{Scheme: "redis" + suffix, Host: host}, url.Values{}
	maps.Copy(query, parameters)
	if a.tls != nil {
		u.Scheme = "rediss" + suffix
		query.Set("tls_ca_file", a.cert)
	}
	if a.password != "" {
		u.User = url.UserPassword(a.user, a.password)
	}
	u.RawQuery = query.Encode()
	return u.String()
}
