package openai

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"unicode"
)

// endpoint is where requests go, and the credentials that go with them.
type endpoint struct {
	url    string
	header http.Header
	// redact removes those credentials from text that is going into an error.
	redact func(string) string
}

func newEndpoint(base, key string) (endpoint, error) {
	u, err := url.Parse(strings.TrimSpace(base))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		// Not err, which quotes the URL and so perhaps a password.
		return endpoint{}, errors.New("the base URL must be like https://api.example.com/v1")
	}
	key = strings.TrimSpace(key)
	if strings.ContainsFunc(key, unicode.IsControl) {
		return endpoint{}, errors.New("the API key holds a line break or another control character")
	}
	if u = u.JoinPath(); !strings.HasSuffix(u.Path, "/chat/completions") {
		u = u.JoinPath("chat/completions")
	}

	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}, "User-Agent": {"LarkPal"}}
	switch {
	case key == "":
	case strings.Contains(u.Path, "/openai/deployments/"): // Azure's older form
		header.Set("Api-Key", key)
	default:
		header.Set("Authorization", "Bearer "+key)
	}
	return endpoint{url: u.String(), header: header, redact: redactor(u, key).Replace}, nil
}

func redactor(u *url.URL, key string) *strings.Replacer {
	password, _ := u.User.Password()
	secrets := []string{key, password, u.User.Username()}
	for name, values := range u.Query() {
		if name != "api-version" {
			secrets = append(secrets, values...)
		}
	}
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= 4 { // anything shorter is a placeholder, and part of many words
			pairs = append(pairs, secret, "[redacted]", url.QueryEscape(secret), "[redacted]")
		}
	}
	return strings.NewReplacer(pairs...)
}
