package openai

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/larkpal/larkpal/hub/model"
	"github.com/larkpal/larkpal/protocol"
)

// azureDeployments is in the paths of Azure's older form, which has a key header of its own.
const azureDeployments = "/openai/deployments/"

// routes are what follows the base URL.
var routes = map[model.Type]string{
	model.Chat: "/chat/completions", model.Embedding: "/embeddings", model.Rerank: "/rerank", model.Image: "/images/generations",
}

// endpoint is where requests go, and the credentials that go with them.
type endpoint struct {
	url    string
	header http.Header
	native bool // see isNative
	// redact removes those credentials from text that is going into an error.
	redact func(string) string
}

func newEndpoint(config Config) (endpoint, error) {
	u := protocol.WebURL(strings.TrimSpace(config.BaseURL))
	if u == nil {
		return endpoint{}, errors.New("the base URL must be like https://api.example.com/v1")
	}
	key := strings.TrimSpace(config.APIKey)
	if strings.ContainsFunc(key, unicode.IsControl) {
		return endpoint{}, errors.New("the API key holds a line break or another control character")
	}
	typ := cmp.Or(config.Type, model.Chat)
	if u = u.JoinPath(); config.Path != "" {
		u.Path, u.RawPath = config.Path, ""
	} else if !strings.HasSuffix(u.Path, routes[typ]) {
		u.Path = strings.TrimSuffix(u.Path, routes[model.Chat])
		u = u.JoinPath(routes[typ])
	}

	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}, "User-Agent": {"LarkPal"}}
	if typ != model.Chat || config.Unstreamed {
		header.Set("Accept", "application/json")
	}
	switch {
	case key == "":
	case strings.Contains(u.Path, azureDeployments):
		header.Set("Api-Key", key)
	default:
		header.Set("Authorization", "Bearer "+key)
	}
	secrets := []string{key}
	for name, value := range config.Headers {
		header.Set(name, value)
		secrets = append(secrets, value, value[strings.LastIndex(value, " ")+1:]) // also without a scheme such as Bearer
	}
	return endpoint{url: u.String(), header: header, native: isNative(u.Path), redact: redactor(u, secrets).Replace}, nil
}

func redactor(u *url.URL, secrets []string) *strings.Replacer {
	password, _ := u.User.Password()
	secrets = append(secrets, password, u.User.Username())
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

// isNative reports whether a path is of DashScope's own API, which wraps requests and answers.
func isNative(path string) bool { return strings.Contains(path, "/api/v1/services/") }
