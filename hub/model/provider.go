package model

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/tool/httpcall"
	"github.com/larkpal/larkpal/hub/tool/secret"
	"github.com/larkpal/larkpal/protocol"
)

// ProviderKind is that of providers.
var ProviderKind = &catalog.Kind{
	Name: "provider", Prefix: "provider_", Noun: protocol.Phrasef("model provider"),
	NotFound: protocol.CodeProviderNotFound, NameTaken: protocol.CodeConflict,
}

// The types of provider. All speak OpenAI's protocol, and differ in where.
const (
	OpenAI = "openai"
	Qwen   = "qwen"
	Ollama = "ollama"
	Custom = "custom"
)

var defaultBaseURLs = map[string]string{
	OpenAI: "https://api.openai.com/v1",
	Qwen:   "https://dashscope.aliyuncs.com/compatible-mode/v1",
	Ollama: "http://localhost:11434/v1",
}

// ProviderSpec is what an admin writes of a provider.
type ProviderSpec struct {
	Name        string         `json:"name"`
	DisplayName string         `json:"display_name" required:"false"`
	Type        string         `json:"type" enum:"openai,qwen,ollama,custom"`
	Config      ProviderConfig `json:"config" required:"false"`
}

// ProviderConfig says where a provider is, and how to sign in to it.
type ProviderConfig struct {
	APIKey     string            `json:"api_key" required:"false" maxLength:"8192" doc:"A secret: it is never shown again."`
	BaseURL    string            `json:"base_url" required:"false" maxLength:"2048" doc:"What comes before /chat/completions. Only a custom provider has no default."`
	APIVersion string            `json:"api_version,omitempty" maxLength:"64" doc:"For Azure's deployment URLs. Each model_id is then the name of a deployment."`
	Headers    map[string]string `json:"headers,omitempty" maxProperties:"32" doc:"Sent with every request. The values are secrets."`
	Paths      map[Type]string   `json:"paths,omitempty" doc:"By type of model, a path on the same host to use in place of the usual one."`
}

// Provider is a stored provider.
type Provider = catalog.Entry[ProviderSpec, struct{}]

// Index implements [catalog.Spec].
func (s ProviderSpec) Index() catalog.Index {
	return catalog.Index{Name: s.Name, DisplayName: s.DisplayName, Type: s.Type}
}

// MapSecrets implements [catalog.Secretive].
func (s *ProviderSpec) MapSecrets(replace secret.Replace) {
	s.Config.APIKey = replace("config.api_key", s.Config.APIKey)
	secret.MapValues("config.headers", s.Config.Headers, replace)
}

var headerName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,100}$`)

// settle fills in the defaults, and refuses what could never work.
func (s *ProviderSpec) settle() (err error) {
	s.Name = strings.TrimSpace(s.Name)
	s.DisplayName = cmp.Or(strings.TrimSpace(s.DisplayName), s.Name)
	if s.Config.BaseURL, err = baseURL(s.Type, s.Config.BaseURL); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(s.Config.Headers)) {
		if !headerName.MatchString(name) {
			return protocol.Errorf(protocol.CodeInvalid, "%.100q is not the name of a header", name).At("config.headers", nil)
		}
	}
	for _, typ := range slices.Sorted(maps.Keys(s.Config.Paths)) {
		if path := s.Config.Paths[typ]; !slices.Contains(Types, typ) || !strings.HasPrefix(path, "/") || strings.ContainsAny(path, "?#") {
			return protocol.Errorf(protocol.CodeInvalid, "config.paths maps chat, embedding, rerank or image to a path such as /v2/rerank").At("config.paths", nil)
		}
	}
	s.MapSecrets(func(field, value string) string {
		if value = strings.TrimSpace(value); strings.ContainsFunc(value, unicode.IsControl) {
			err = protocol.Errorf(protocol.CodeInvalid, "%s holds a line break or another control character", field).At(field, nil)
		}
		return value
	})
	return err
}

func baseURL(providerType, given string) (string, error) {
	const field = "config.base_url" // never echoed, since it may hold a password
	u := protocol.WebURL(cmp.Or(strings.TrimSpace(given), defaultBaseURLs[providerType]))
	if u == nil {
		return "", protocol.Errorf(protocol.CodeInvalid, "config.base_url must be like https://api.example.com/v1").At(field, nil)
	}
	query := u.Query()
	if query.Del("api-version"); u.User != nil || len(query) > 0 {
		return "", protocol.Errorf(protocol.CodeInvalid, "config.base_url is not kept secret, so it takes no password and no query but api-version: use config.api_key or config.headers").At(field, nil)
	}
	if providerType == Ollama && strings.Trim(u.Path, "/") == "" {
		u.Path = "/v1"
	}
	return u.String(), nil
}

// Providers keeps providers. Deleting one deletes its models, unless any is in use.
type Providers struct {
	catalog.Collection[ProviderSpec, struct{}]
}

// Create stores a provider without contacting it.
func (p Providers) Create(ctx context.Context, in catalog.Scope, spec ProviderSpec) (*Provider, error) {
	if err := spec.settle(); err != nil {
		return nil, err
	}
	return p.Collection.Create(ctx, in, Provider{Header: catalog.Header{Status: Active}, Spec: spec})
}

// Update stores what edit makes of a provider. Every node uses it from its next run on.
func (p Providers) Update(ctx context.Context, in catalog.Scope, id string, edit func(ProviderSpec) (ProviderSpec, error)) (*Provider, error) {
	return p.Collection.Update(ctx, in, id, func(e *Provider) (err error) {
		before := e.Spec
		if e.Spec, err = edit(before); err != nil {
			return err
		}
		if err := e.Spec.settle(); err != nil || httpcall.Origin(e.Spec.Config.BaseURL) == httpcall.Origin(before.Config.BaseURL) {
			return err
		}
		return secret.RequireAnew(&e.Spec)
	})
}
