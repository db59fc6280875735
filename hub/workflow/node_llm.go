package workflow

import (
	"cmp"
	"context"
	"time"

	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/model"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

func init() {
	register(nodeType{
		name: "llm", summary: "Asks a model once. Its result is the answer, parsed if that is JSON.",
		timeout: 5 * time.Minute, timeoutCode: protocol.CodeModelUnreachable, required: []string{"prompt"}, blank: func() action { return new(llmNode) },
		fields: `
			"model_id": {"type": "string", "x-resource": "model", "description": "A chat model; by default the environment's."},
			"prompt": {"type": "string", "x-template": true},
			"system_prompt": {"type": "string", "x-template": true},
			"temperature": {"type": "number", "minimum": 0, "maximum": 2},
			"top_p": {"type": "number", "minimum": 0, "maximum": 1},
			"max_tokens": {"type": "integer", "minimum": 1, "maximum": 100000000},` + variableField,
	})
}

type llmNode struct {
	Model       string   `json:"model_id"`
	Prompt      string   `json:"prompt"`
	System      string   `json:"system_prompt"`
	Temperature *float64 `json:"temperature"`
	TopP        *float64 `json:"top_p"`
	MaxTokens   int      `json:"max_tokens"`

	prompt, system *template
}

func (n *llmNode) check(c *checker) {
	n.prompt, n.system = c.template("prompt", n.Prompt), c.template("system_prompt", n.System)
	find := func(ctx context.Context, parts *Parts, in catalog.Scope) error {
		found, err := parts.Models.Find(ctx, in.Tenant, n.Model, model.Chat)
		if err == nil && found.ID != n.Model { // a provider's name for it, which may come to mean another
			err = model.Kind.Missing()
		}
		return err
	}
	if n.Model = cmp.Or(n.Model, model.DefaultID); n.Model != model.DefaultID {
		c.use("model_id", model.Kind, n.Model, find)
		return
	}
	missing := c.fault("model_id", protocol.Phrasef("is required, since the server has no model of its own")).unfinished()
	c.plan.lookups = append(c.plan.lookups, lookup{model.Kind, find, missing})
}

func (n *llmNode) bind(s *scope) work {
	request := agent.Request{
		Messages: []agent.Message{{Role: protocol.RoleUser, Text: s.text(n.prompt)}}, System: s.text(n.system),
		Sampling: agent.Sampling{Temperature: n.Temperature, TopP: n.TopP, MaxTokens: n.MaxTokens},
	}
	return func(ctx context.Context, st *step) (outcome, error) {
		chat, err := run.Patiently(ctx, func() (*model.Chatter, error) { return st.Models.Chat(ctx, st.tenant(), n.Model) })
		if err != nil {
			return outcome{}, err
		}
		ctx, answer := st.listen(ctx)
		defer answer.stop(nil)
		reply, err := chat.Stream(ctx, request, answer)
		st.spend(reply.Usage)
		return outcome{result: parseAnswer(answer.text.String()), truncated: reply.Truncated}, cmp.Or(context.Cause(ctx), err)
	}
}
