package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

const agentsPath = "/api/v1/agents"

// restClient is one admin of /api/v1, who has an agent.
type restClient struct {
	address           string
	client            *http.Client
	key, token, agent string
}

func newRESTClient(ctx context.Context, address string) (*restClient, error) {
	c := &restClient{address: address, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: apiClients}}}
	var failure error
	create := func(path, body, field string) string {
		answer, err := c.do(ctx, "POST", path, c.key, body)
		failure = cmp.Or(failure, err)
		return gjson.GetBytes(answer, field).Str
	}
	c.key = create("/api/v1/api-keys", `{"name": "bench", "role": "admin", "tenant_key": "default", "open_id": "reader"}`, "data.key")
	c.token = create("/api/chat/sign-in", `{"key": "`+c.key+`"}`, "token")
	provider := create("/api/v1/model-providers", `{"name": "unused", "type": "openai", "config": {"api_key": "unused", "base_url": "`+address+`"}}`, "data.id")
	model := create("/api/v1/model-providers/"+provider+"/models", `{"model_id": "unused", "type": "chat"}`, "data.id")
	c.agent = create(agentsPath, `{
		"name": "客服助手", "description": "智能客服 Agent", "system_prompt": "你是一个专业的客服助手，请用友好的语气回答用户问题。",
		"model_id": "`+model+`", "variables": {"company_name": "LightBot", "language": "zh-CN"},
		"config": {"temperature": 0.7, "max_tokens": 2048, "top_p": 0.9, "memory": {"type": "sliding_window", "max_messages": 20}}}`, "data.id")
	return c, failure
}

// addAgents copies the agent, and returns the paths of the copies.
func (c *restClient) addAgents(ctx context.Context, n int) ([]string, error) {
	paths := make([]string, n)
	for i := range paths {
		answer, err := c.do(ctx, "POST", agentsPath+"/"+c.agent+"/actions/duplicate", c.key, fmt.Sprintf(`{"name": "copy %d"}`, i))
		if err != nil {
			return nil, err
		}
		paths[i] = agentsPath + "/" + gjson.GetBytes(answer, "data.id").Str
	}
	return paths, nil
}

// do returns the body of a success. A POST without a credential has the API secret.
func (c *restClient) do(ctx context.Context, method, path, credential, body string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.address+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if credential != "" {
		req.Header = bearer(credential)
	} else if method == http.MethodPost {
		req.Header.Set("X-Internal-Secret", secret)
	}
	return c.send(req)
}

func (c *restClient) send(req *http.Request) ([]byte, error) {
	res, err := c.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	if err == nil && res.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", req.Method, req.URL.Path, res.Status, answer)
	}
	return answer, err
}
