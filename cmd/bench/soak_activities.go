package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// activity is what some user does again and again, at a node and perhaps at the other too.
type activity struct {
	name  string
	pause time.Duration
	do    func(ctx context.Context, here, there *restClient) error
}

// paced lasts long enough to be left or cancelled.
var paced = order{Chunks: 40, Tokens: 1, Pause: 20 * time.Millisecond}

// activities sets up what they need. Most turns are those of a new user, so that what is kept for one shows.
func (s *soak) activities(ctx context.Context) ([]activity, error) {
	self, failure := os.Executable()
	create := func(path, body string) string {
		id, err := s.create(ctx, path, body)
		failure = cmp.Or(failure, err)
		return id
	}
	code := create("/api/v1/tools", `{"name": "shout", "type": "code", "config": {"timeout_ms": 30000, "code": "function main({text}) { return text.toUpperCase() }"}}`)
	server := create("/api/v1/mcp-servers", fmt.Sprintf(`{"name": "echo", "transport": "stdio", "config": {"command": %q, "env": {%q: %q}}}`,
		self, specVariable, `{"Program": "`+programMCP+`"}`))
	provider := create("/api/v1/model-providers", `{"name": "embedder", "type": "custom", "config": {"base_url": "`+s.modelURL+`"}}`)
	create("/api/v1/model-providers/"+provider+"/models", `{"model_id": "embedder", "type": "embedding"}`)
	base := create("/api/v1/knowledge-bases", `{"name": "lasting", "embedding_model": "embedder"}`)
	agent := create(agentsPath, fmt.Sprintf(`{"name": "equipped", "system_prompt": "Obey.", "tool_ids": [%q, %q], "knowledge_ids": [%q]}`, code, server, base))
	create(agentsPath+"/"+agent+"/actions/publish", "")
	basePath := "/api/v1/knowledge-bases/" + base
	if err := cmp.Or(failure, remoteBase{s.restClient, basePath}.fill(ctx, []string{"The price of tea is three coins."})); err != nil {
		return nil, err
	}

	documents := newCorpus(20).documents
	activities := []activity{
		{"reconnect", time.Second, reconnect},
		{"cancel", time.Second, cancelElsewhere},
		{"code tool", 2 * time.Second, useTool(agent, "shout", `{"text": "hello"}`, "HELLO")},
		{"MCP tool", 3 * time.Second, useTool(agent, "echo", `{"text": "hello"}`, "hello")},
		{"retrieval", time.Second, useTool(agent, "knowledge_search", `{"query": "tea"}`, "three coins")},
		{"upload", 3 * time.Second, func(ctx context.Context, here, there *restClient) error {
			return uploadAndDelete(ctx, here, there, documents)
		}},
		{"workflow", 3 * time.Second, func(ctx context.Context, here, there *restClient) error {
			return executeAndDelete(ctx, here, there, code)
		}},
		{"dashboard", 2 * time.Second, watchLive},
		{"Feishu", time.Second, func(ctx context.Context, _, _ *restClient) error {
			return s.askFeishu(ctx, fmt.Sprint("ou_", mathrand.IntN(10)))
		}},
	}
	for _, c := range channels {
		activities = append(activities, activity{c.name, time.Second, c.chatAndDelete})
	}
	return activities, nil
}

func (c channel) chatAndDelete(ctx context.Context, here, there *restClient) error {
	p, err := here.signIn(ctx, rand.Text())
	if err != nil {
		return err
	}
	session, err := fetch(ctx, p.address+"/api/chat/sessions", bearer(p.token), none{}, "id")
	if err != nil {
		return err
	}
	say, err := c.open(p, ctx)
	if err != nil {
		return err
	}
	if err := cmp.Or(say.want(ctx, session, paced), say.want(ctx, session, shortTurn)); err != nil {
		return err
	}
	_, read := there.do(ctx, "GET", "/api/chat/history?session_id="+session, p.token, "")
	_, deleted := there.do(ctx, "DELETE", "/api/chat/sessions/"+session, p.token, "")
	return cmp.Or(read, deleted)
}

// begun is a new user's answer of which the first delta has come.
type begun struct {
	person
	hearing
	socket *socket
	frame  string
}

func begin(ctx context.Context, at *restClient, o order) (b *begun, err error) {
	b = new(begun)
	if b.person, err = at.signIn(ctx, rand.Text()); err != nil {
		return nil, err
	}
	if b.socket, err = b.dial(ctx, ""); err != nil {
		return nil, err
	}
	if err := b.socket.send("", o.String()); err != nil {
		return nil, err
	}
	b.frame, err = b.until(b.socket, "chat.delta")
	return b, err
}

func reconnect(ctx context.Context, here, there *restClient) error {
	b, err := begin(ctx, here, paced)
	if err != nil {
		return err
	}
	_ = b.socket.conn.CloseNow() // as a phone in a tunnel would
	resumed, err := person{there.address, b.token}.dial(ctx, "cursor="+url.QueryEscape(gjson.Get(b.frame, "cursor").Str))
	if err != nil {
		return err
	}
	_, err = b.until(resumed, "chat.end")
	return cmp.Or(err, sameText(b.String(), paced.answer()))
}

func cancelElsewhere(ctx context.Context, here, there *restClient) error {
	b, err := begin(ctx, here, order{Chunks: 3000, Tokens: 1, Pause: paced.Pause})
	if err != nil {
		return err
	}
	if _, err := there.do(ctx, "POST", "/api/chat/sessions/"+gjson.Get(b.frame, "conversation_id").Str+"/cancel", b.token, ""); err != nil {
		return err
	}
	end, err := b.until(b.socket, "chat.end")
	return cmp.Or(err, sameText(gjson.Get(end, "data.status").Str, "cancelled"))
}

func useTool(agent, tool, arguments, want string) func(ctx context.Context, here, _ *restClient) error {
	return func(ctx context.Context, here, _ *restClient) error {
		p, err := here.signIn(ctx, rand.Text())
		if err != nil {
			return err
		}
		prompt := order{Tool: tool, Arguments: arguments}.String()
		got, err := fetch(ctx, p.address+agentsPath+"/"+agent+"/chat", bearer(p.token), chatBody("", prompt), "data.content")
		if err == nil && !strings.Contains(got, want) {
			err = fmt.Errorf("the tool gave %q, without %q", got, want)
		}
		return err
	}
}

func uploadAndDelete(ctx context.Context, here, there *restClient, documents []string) error {
	base, err := here.newBase(ctx, map[string]any{"name": rand.Text(), "embedding_model": "embedder"})
	if err := cmp.Or(err, base.fill(ctx, documents)); err != nil {
		return err
	}
	found, err := remoteBase{there, base.path}.search(ctx, "hybrid", string([]rune(documents[0])[:10]))
	if len(found) == 0 {
		return cmp.Or(err, errors.New("the search found nothing"))
	}
	_, err = here.do(ctx, "DELETE", base.path, here.key, "")
	return err
}

func executeAndDelete(ctx context.Context, here, there *restClient, tool string) error {
	w, err := here.publishChain(ctx, 1, "tool", "", `{"tool_id": "`+tool+`", "inputs": {"text": "hello"}}`)
	if err := cmp.Or(err, w.execute(ctx, there)); err != nil {
		return err
	}
	_, err = here.do(ctx, "DELETE", w.path, here.key, "")
	return err
}

func watchLive(ctx context.Context, here, _ *restClient) error {
	s, err := person{here.address, here.token}.dial(ctx, "")
	if err != nil {
		return err
	}
	if err := s.write(`{"type": "live.subscribe"}`); err != nil {
		return err
	}
	_, err = new(hearing).until(s, "live.snapshot")
	return err
}

// serveMCP is an MCP server on standard input and output, with the one tool echo.
func serveMCP() error {
	type arguments struct {
		Text string `json:"text"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "bench", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "echo"}, func(_ context.Context, _ *mcp.CallToolRequest, in arguments) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: in.Text}}}, nil, nil
	})
	return server.Run(context.Background(), &mcp.StdioTransport{})
}
