package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/larkpal/larkpal/adapters/feishu/feishutest"
	"github.com/larkpal/larkpal/adapters/openai/openaitest"
)

// feishuSecond is a second on the clock of the bot and its Feishu, so that the rate limits are not all that is timed.
const feishuSecond = 20 * time.Millisecond

// order is a prompt that tells the model what to answer.
type order struct {
	Chunks int           `json:"chunks"`
	Tokens int           `json:"tokens"` // in each chunk
	Pause  time.Duration `json:"pause"`  // before each chunk
	// Tool is called first, with Arguments. The answer is then its output.
	Tool      string `json:"tool,omitempty"`
	Arguments string `json:"arguments,omitempty"`
}

var shortTurn = order{Chunks: 10, Tokens: 1}

func (o order) String() string {
	text, _ := json.Marshal(o) // it has only numbers and strings
	return string(text)
}

func (o order) chunks() []string {
	script, chunks := Workload{Tokens: o.Chunks * o.Tokens}.script(0), make([]string, o.Chunks)
	for i := range chunks {
		chunks[i] = strings.Join(script[i*o.Tokens:][:o.Tokens], "")
	}
	return chunks
}

func (o order) answer() string { return strings.Join(o.chunks(), "") }

func obey(r openaitest.Request) openaitest.Reply {
	if r.Last().Role == "tool" {
		return openaitest.Reply{openaitest.Text(r.Last().Content)}
	}
	var o order
	if err := json.Unmarshal([]byte(r.Last().Content), &o); err != nil {
		return openaitest.Reply{openaitest.Fail(http.StatusBadRequest, "the prompt is not an order")}
	}
	if o.Tool != "" {
		return openaitest.Reply{openaitest.ToolCall("call_1", o.Tool, o.Arguments)}
	}
	return openaitest.Reply{openaitest.Pace(o.Pause), openaitest.Text(o.chunks()...)}
}

// site is a server with default settings, whose runtime is larkpal-agent on a model that obeys orders.
type site struct {
	*apiServer
	modelURL string
	lark     *feishutest.Server
}

// withSite runs use with a site on one of apiDatabases.
func withSite(ctx context.Context, database string, use func(*site) error, adjust ...func(*site, *Spec)) error {
	model := openaitest.NewServerFunc(obey)
	defer model.Close()
	s := &site{modelURL: model.URL, lark: feishutest.New(feishutest.Config{Second: feishuSecond})}
	defer s.lark.Close()
	return withServer(ctx, database, func(server *apiServer) error {
		s.apiServer = server
		return use(s)
	}, func(spec *Spec) {
		spec.ModelURL, spec.Batch, spec.Readers = model.URL, batchInterval, 255
		spec.RateLimits += ",chat=1000000000,person_chat=1000000000,person_workflow=1000000000"
		for _, f := range adjust {
			f(s, spec)
		}
	})
}

func (s *site) connectFeishu(spec *Spec) { spec.FeishuURL = s.lark.URL }

// stop ends the node, and keeps its data for start.
func (s *site) stop() error {
	s.runNode.control.Close()
	delete(s.parts, cpuRunNode)
	s.nodes = nil
	return s.runNode.wait()
}

// start returns when a node is ready, which lasts as long as ctx.
func (s *site) start(ctx context.Context, spec Spec) (err error) {
	if s.runNode, err = s.startNode(ctx, "node", cpuRunNode, spec); err != nil {
		return err
	}
	s.address = s.runNode.url
	_, err = s.do(ctx, "GET", "/readyz", "", "")
	return err
}

func (s *site) restart(ctx context.Context, spec Spec) error {
	if err := s.stop(); err != nil {
		return err
	}
	return s.start(ctx, spec)
}

// signIn returns a user of the admin's tenant.
func (c *restClient) signIn(ctx context.Context, name string) (person, error) {
	grant, err := c.do(ctx, "POST", "/api/chat/auth", "", fmt.Sprintf(`{"tenantKey": "default", "openId": %q}`, name))
	return person{c.address, gjson.GetBytes(grant, "token").Str}, err
}

// create returns the id of what a POST has made.
func (c *restClient) create(ctx context.Context, path, body string) (id string, err error) {
	answer, err := c.do(ctx, "POST", path, c.key, body)
	return gjson.GetBytes(answer, "data.id").Str, err
}

// askFeishu sends a user's direct message, and waits for the final card of its answer.
func (s *site) askFeishu(ctx context.Context, user string) error {
	chat := feishutest.DirectChat(user)
	before := len(s.lark.Messages(chat))
	s.lark.Say(feishutest.Incoming{From: user, Text: shortTurn.String()})
	return until(ctx, func() bool {
		cards := s.lark.Messages(chat)
		return len(cards) > before && !cards[before].Streaming && cards[before].Text != ""
	})
}

func until(ctx context.Context, holds func() bool) (err error) {
	for err == nil && !holds() {
		err = sleep(ctx, 20*time.Millisecond)
	}
	return err
}
