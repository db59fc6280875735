package webtool

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/httpcall"
	"github.com/larkpal/larkpal/hub/tool/registry"
	"github.com/larkpal/larkpal/hub/tool/secret"
	"github.com/larkpal/larkpal/protocol"
)

// Search returns the builtin web_search, which asks the SearXNG at endpoint. Without one it says so when it is called.
func Search(client *http.Client, endpoint *url.URL) registry.Builtin {
	return registry.Builtin{DisplayName: "Web search", Tool: tool.Tool{
		Name: "web_search", Description: "Searches the web, and returns the title, URL and an excerpt of each result.",
		Parameters: json.RawMessage(`{"type":"object","required":["query"],"properties":{
			"query":{"type":"string","minLength":1,"maxLength":1000},
			"max_results":{"type":"integer","minimum":1,"maximum":50,"default":5}}}`),
		Repeatable: true, Call: tool.Typed(searcher{client, endpoint}.search),
	}}
}

type searcher struct {
	client   *http.Client
	endpoint *url.URL
}

type searchArguments struct {
	Query      string
	MaxResults float64 `json:"max_results"`
}

type hit struct {
	Title   string `json:"title"`
	URL     string `json:"url"`
	Content string `json:"content"`
}

type hits struct {
	Results []hit `json:"results"`
}

func (s searcher) search(ctx context.Context, args searchArguments) (hits, error) {
	if s.endpoint == nil {
		return hits{}, protocol.Errorf(protocol.CodeToolFailed, "web search is not set up: the operator must set LARKPAL_SEARXNG_URL")
	}
	address := *s.endpoint
	address.Path = strings.TrimSuffix(strings.TrimSuffix(address.Path, "/"), "/search") + "/search"
	query := address.Query()
	query.Set("q", args.Query)
	query.Set("format", "json")
	address.RawQuery = query.Encode()

	a, err := send(ctx, s.client, httpcall.Request{Method: http.MethodGet, URL: address.String()})
	if a.status == http.StatusForbidden {
		return hits{}, protocol.Errorf(protocol.CodeToolFailed, "SearXNG refused: the operator must add json to search.formats in its settings.yml")
	}
	if _, err := httpcall.Outcome(httpcall.Response{Status: a.status, Body: http.StatusText(a.status)}, err, secret.Redactor{}); err != nil {
		return hits{}, err
	}
	var found struct {
		hits
		Unresponsive []any `json:"unresponsive_engines"`
	}
	switch err := json.Unmarshal(a.body, &found); {
	case err != nil || found.Results == nil:
		return hits{}, protocol.Errorf(protocol.CodeToolFailed, "what answers at LARKPAL_SEARXNG_URL is not SearXNG")
	case len(found.Results) == 0 && len(found.Unresponsive) > 0:
		return hits{}, tool.Transient(protocol.Errorf(protocol.CodeToolFailed, "nothing was found, but some of SearXNG's engines did not answer"))
	}
	return hits{found.Results[:min(len(found.Results), int(args.MaxResults))]}, nil
}
