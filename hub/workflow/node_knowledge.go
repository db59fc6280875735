package workflow

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/knowledge"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const defaultSources = 5

func init() {
	register(nodeType{
		name: "knowledge", summary: "Searches knowledge bases. Its result has the sources that it found.",
		timeout: 5 * time.Minute, timeoutCode: protocol.CodeModelUnreachable, required: []string{"knowledge_ids", "query"}, blank: func() action { return new(knowledgeNode) },
		fields: `
			"knowledge_ids": {"type": "array", "maxItems": 20, "items": {"type": "string", "minLength": 1}, "x-resource": "knowledge_base"},
			"query": {"type": "string", "x-template": true},
			"top_k": {"type": "integer", "minimum": 1, "maximum": 20, "default": 5},` + variableField,
	})
}

type knowledgeNode struct {
	Bases []string `json:"knowledge_ids"`
	Query string   `json:"query"`
	TopK  int      `json:"top_k"`

	query *template
}

func (n *knowledgeNode) check(c *checker) {
	n.query = c.template("query", n.Query)
	for i, base := range n.Bases {
		c.use(fmt.Sprintf("knowledge_ids[%d]", i), knowledge.Kind, base, func(ctx context.Context, parts *Parts, in catalog.Scope) error {
			_, err := parts.Knowledge.Get(ctx, in, base)
			return err
		})
	}
}

func (n *knowledgeNode) bind(s *scope) work {
	s.shown = map[string]any{"query": s.text(n.query), "top_k": cmp.Or(n.TopK, defaultSources)}
	arguments := protocol.Marshal(s.shown)
	return func(ctx context.Context, st *step) (outcome, error) {
		return run.Patiently(ctx, func() (outcome, error) { return call(ctx, st.Knowledge.Tool(st.tenant(), n.Bases), arguments) })
	}
}
