package knowledge

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

const (
	toolTimeout = 2 * time.Minute
	// maxSourceBytes keeps the tool's output well below the size at which it would be cut, and no longer be JSON.
	maxSourceBytes   = 48 << 10
	parallelSearches = 4
)

var toolParameters = json.RawMessage(`{"type":"object","required":["query"],"properties":{` +
	`"query":{"type":"string","description":"A question or some keywords, in the language of the documents."},` +
	`"top_k":{"type":"integer","minimum":1,"maximum":20,"description":"How many sources to return; 5 by default."}}}`)

// Tool returns the tool that searches some of a tenant's bases.
func (s *Service) Tool(tenant string, bases []string) tool.Tool {
	return tool.Tool{
		Name: "knowledge_search", OriginalName: "knowledge_search", Parameters: toolParameters, Timeout: toolTimeout, Repeatable: true,
		Description: "Searches the knowledge base, and returns numbered sources. Cite one by its n in brackets, as in [1].",
		Call: func(ctx context.Context, arguments json.RawMessage) (string, error) {
			arguments, err := tool.CheckArguments(toolParameters, arguments)
			if err != nil {
				return "", err
			}
			var asked struct {
				Query string  `json:"query"`
				TopK  float64 `json:"top_k"` // a schema's integer may be written 5.0
			}
			if err := json.Unmarshal(arguments, &asked); err != nil {
				return "", err
			}
			found, err := s.cite(ctx, tenant, slices.Compact(slices.Sorted(slices.Values(bases))), Query{Text: asked.Query, TopK: int(asked.TopK)})
			if err != nil {
				return "", protocol.Public(err)
			}
			return string(protocol.Marshal(found)), nil
		},
	}
}

type toolOutput struct {
	Sources []source `json:"sources"`
	Notice  string   `json:"notice,omitempty"`
}

type source struct {
	N        int     `json:"n"`
	Filename string  `json:"document"`
	Page     int     `json:"page,omitempty"`
	Section  string  `json:"section,omitempty"`
	Text     string  `json:"text"`
	Score    float64 `json:"score"`
	Base     string  `json:"knowledge_base_id"`
	Document string  `json:"document_id"`
	Chunk    string  `json:"chunk_id"`
}

func (s *Service) cite(ctx context.Context, tenant string, bases []string, q Query) (out toolOutput, err error) {
	each := make([]Results, len(bases))
	var searches errgroup.Group
	searches.SetLimit(parallelSearches)
	for i, base := range bases {
		searches.Go(func() (err error) {
			each[i], err = s.Search(ctx, tenant, base, q)
			return err
		})
	}
	if err := searches.Wait(); err != nil {
		return out, err
	}
	var found []Result
	for _, results := range each {
		if found = append(found, results.Found...); results.Notice != nil {
			out.Notice = results.Notice.Message
		}
	}
	sortResults(found)

	numbers, room := numberingOf(ctx), maxSourceBytes
	out.Sources = []source{}
	for _, r := range found[:min(len(found), q.limit())] {
		src := source{0, r.Document.Filename, r.Page, r.Section, r.Text, r.Score, r.Document.Base, r.Document.ID, r.ID}
		if room -= len(protocol.Marshal(src)); room < 0 {
			break
		}
		src.N = numbers.of(r.ID)
		out.Sources = append(out.Sources, src)
	}
	return out, nil
}

// numbering gives each chunk that an answer has been shown a number of its own.
type numbering struct {
	mu      sync.Mutex
	byChunk map[string]int
}

type numberingKey struct{}

// OneAnswer returns a context in which all searches, by any [Service.Tool], share one numbering of sources.
func OneAnswer(ctx context.Context) context.Context {
	return context.WithValue(ctx, numberingKey{}, new(numbering))
}

func numberingOf(ctx context.Context) *numbering {
	if shared, ok := ctx.Value(numberingKey{}).(*numbering); ok {
		return shared
	}
	return new(numbering)
}

func (n *numbering) of(chunk string) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.byChunk == nil {
		n.byChunk = map[string]int{}
	}
	if n.byChunk[chunk] == 0 {
		n.byChunk[chunk] = len(n.byChunk) + 1
	}
	return n.byChunk[chunk]
}
