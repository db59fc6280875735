package redis

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"strings"

	goredis "github.com/redis/go-redis/v9"
)

// fixedOptions are the settings of go-redis that the broker relies on.
var fixedOptions = url.Values{
	"protocol":                {"2"}, // spares each message the search for RESP3 notifications
	"max_retries":             {"-1"},
	"dialer_retries":          {"1"},
	"context_timeout_enabled": {"true"},
	"pipeline_pool_size":      {"-1"}, // one pool, so that the heartbeat speaks for pipelines too
}

var errMalformed = errors.New("malformed (characters such as @ / ? # & % in a password must be percent-encoded)")

// newClient returns the client that a URL describes, without connecting it.
// Its errors quote no part of the URL that could belong to a password.
func newClient(address string) (goredis.UniversalClient, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, errMalformed
	}
	scheme, topology, _ := strings.Cut(u.Scheme, "+")
	construct := topologies[topology]
	if construct == nil || scheme != "redis" && scheme != "rediss" {
		return nil, errors.New("the scheme must be redis or rediss, alone or followed by +sentinel or +cluster")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil || u.Hostname() == "" || u.Fragment != "" || strings.Contains(u.Path+u.RawQuery, "@") {
		return nil, errMalformed
	}
	files := tlsFiles{take(query, "tls_ca_file"), take(query, "tls_cert_file"), take(query, "tls_key_file")}
	maps.Copy(query, fixedOptions)
	u.Scheme, u.RawQuery = scheme, query.Encode()
	client, err := construct(u.String(), files)
	if err != nil && query.Has("password") && strings.Contains(err.Error(), "unexpected option") {
		return nil, fmt.Errorf("has an unknown parameter or is %w", errMalformed)
	}
	return client, err
}

func take(query url.Values, name string) string {
	defer query.Del(name)
	return query.Get(name)
}

// topologies has a constructor for each ending of the scheme.
var topologies = map[string]func(address string, files tlsFiles) (goredis.UniversalClient, error){
	"": func(address string, files tlsFiles) (goredis.UniversalClient, error) {
		options, err := goredis.ParseURL(address)
		if err != nil {
			return nil, err
		}
		if err := files.addTo(options.TLSConfig); err != nil {
			return nil, err
		}
		return goredis.NewClient(options), nil
	},
	"sentinel": func(address string, files tlsFiles) (goredis.UniversalClient, error) {
		options, err := goredis.ParseFailoverURL(address)
		if err != nil {
			return nil, err
		}
		if options.MasterName == "" {
			return nil, errors.New("master_name is missing")
		}
		if options.RouteByLatency || options.RouteRandomly || options.ReplicaOnly {
			return nil, errors.New("commands cannot be routed to replicas")
		}
		if err := files.addTo(options.TLSConfig); err != nil {
			return nil, err
		}
		return goredis.NewFailoverClient(options), nil
	},
	"cluster": func(address string, files tlsFiles) (goredis.UniversalClient, error) {
		options, err := goredis.ParseClusterURL(address)
		if err != nil {
			return nil, err
		}
		if err := files.addTo(options.TLSConfig); err != nil {
			return nil, err
		}
		return goredis.NewClusterClient(options), nil
	},
}

// tlsFiles are the paths of PEM files. Each may be empty.
type tlsFiles struct{ authority, certificate, key string }

// addTo loads the files into config, which is nil if the URL asks for no TLS.
func (f tlsFiles) addTo(config *tls.Config) error {
	if config == nil && f != (tlsFiles{}) {
		return errors.New("the tls_ parameters need a scheme that begins with rediss")
	}
	if f.authority != "" {
		pem, err := os.ReadFile(f.authority)
		if err != nil {
			return fmt.Errorf("tls_ca_file: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("tls_ca_file: %s has no PEM certificate", f.authority)
		}
	}
	if f.certificate != "" || f.key != "" {
		pair, err := tls.LoadX509KeyPair(f.certificate, f.key)
		if err != nil {
			return fmt.Errorf("tls_cert_file and tls_key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return nil
}
