package v1_test

import (
	"strings"
	"testing"

	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
)

const agentsPath = "/api/v1/agents"

func TestAgentLife(t *testing.T) {
	t.Parallel()
	node, server := servertest.Start(t, nil, agentsOnLoopback...), modelsScripted(t, modelsHello)
	admin, user := node.Admin(servertest.Tenant), node.User("ann")
	_, model := modelsAdd(admin, "openai", chattest.Object{"base_url": server.URL}, `{"model_id":"gpt-4o"}`)
	tool := admin.Do("POST", "/api/v1/tools", agentsCalculator).Want(201).ID()
	base := admin.Do("POST", "/api/v1/knowledge-bases", `{"name":"产品文档"}`).Want(201).ID()
	spec := `{"name":"客服助手","description":"智能客服 Agent","system_prompt":"你是一个专业的客服助手，请用友好的语气回答用户问题。",
		"model_id":"` + model + `","tool_ids":["` + tool + `"],"knowledge_ids":["` + base + `"],"variables":{"company_name":"LightBot","language":"zh-CN"},
		"config":{"temperature":0.7,"max_tokens":2048,"top_p":0.9,"memory":{"type":"sliding_window","max_messages":20}}}`
	agent := agentsPath + "/" + admin.Do("POST", agentsPath, spec).Want(201).WantData(spec).WantData(`{"status":"draft","published_at":null}`).ID()
	admin.Do("POST", agentsPath, spec).WantError(409, 20002)
	admin.Do("DELETE", "/api/v1/tools/"+tool, nil).WantError(409, 10005)
	admin.Do("PATCH", agent, `{"name":"客服助手 v2","system_prompt":"你是 LightBot 的专业客服助手。"}`).WantData(`{"name":"客服助手 v2","config":{"top_p":0.9}}`)
	admin.Do("PATCH", agent, `{"config":{"max_tokens":1000.0}}`).WantData(`{"config":{"max_tokens":1000}}`)
	admin.Do("POST", "/api/v1/tools", `{"name":"current_time","type":"builtin"}`).Want(201)
	admin.Do("GET", agent+"/tools", nil).WantData(`{"items":[{"id":"` + tool + `"}],"pagination":{"total":1}}`)
	node.Admin("other").Do("GET", agent+"/tools", nil).WantError(404, 20001)

	hidden := func(c chattest.Client) {
		t.Helper()
		c.Do("GET", agent, nil).WantError(404, 20001)
		c.Do("POST", agent+"/chat", `{"message":"hi"}`).WantError(404, 20001)
		c.Do("GET", agentsPath+"?status=draft", nil).WantData(`{"items":[]}`)
	}
	hidden(user)
	admin.Do("POST", agent+"/chat", `{"message":"hi"}`).Want(200)
	if sent := server.Requests()[0]; len(sent.Tools) != 2 || !strings.Contains(sent.Messages[0].Content, sent.Tools[0].Function.Name) {
		t.Errorf("the model was not offered both tools and told to cite: %s", sent.Body)
	}

	at, _ := admin.Do("POST", agent+"/actions/publish", nil).WantData(`{"status":"published"}`).Data("published_at").(string)
	admin.Do("POST", agent+"/actions/publish", nil).WantData(`{"published_at":"` + at + `"}`)
	admin.Do("PATCH", agent, `{"name":"x"}`).WantError(409, 20006)
	admin.Do("PUT", agent, spec).WantError(409, 20006)
	hidden(node.Admin("other"))
	user.Do("POST", agent+"/chat", `{"message":"hi"}`).Want(200)
	const query = "?page=1&page_size=20&status=published&name_like=%E5%AE%A2%E6%9C%8D&sort_by=created_at&sort_order=desc"
	admin.Do("GET", agentsPath+query+"&model_id="+model, nil).WantData(`{"items":[{"model_id":"` + model + `"}],"pagination":{"total":1}}`)
	for _, seen := range []any{user.Do("GET", agent, nil).Data(""), user.Do("GET", agentsPath+query, nil).Data("items.0")} {
		if chattest.WantJSON(t, seen, `{"name":"客服助手 v2","model_id":"`+model+`"}`); len(seen.(chattest.Object)) != 8 {
			t.Errorf("a user sees more than the id, status, name, description, model and times: %v", seen)
		}
	}

	admin.Do("POST", agent+"/actions/duplicate", `{"name":"客服助手（副本）"}`).Want(201).
		WantData(`{"name":"客服助手（副本）","status":"draft","published_at":null,"tool_ids":["` + tool + `"]}`)
	admin.Do("POST", agent+"/actions/duplicate", `{"name":"客服助手（副本）"}`).WantError(409, 20002)
	admin.Do("POST", agent+"/actions/duplicate", nil).WantData(`{"name":"客服助手 v2 (2)"}`)
	admin.Do("POST", agent+"/actions/duplicate", `{"name":" "}`).WantData(`{"name":"客服助手 v2 (3)"}`)

	admin.Do("POST", agent+"/actions/unpublish", nil).WantData(`{"status":"draft","published_at":null}`)
	hidden(user)
	admin.Do("PATCH", agent, `{"tool_ids":null,"variables":{"language":null}}`).WantData(`{"tool_ids":[],"variables":{"company_name":"LightBot"}}`)
	admin.Do("DELETE", agent, nil).Want(204)
	admin.Do("POST", agent+"/actions/publish", nil).WantError(404, 20001)
}

func TestAgentsThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	admin := servertest.Start(t, nil).Admin("default")
	_, chat := modelsAdd(admin, "qwen", nil, `{"model_id":"small","context_window":8000,"max_output_tokens":1000}`)
	modelsAdd(admin, "qwen", nil, `{"model_id":"vectors","type":"embedding"}`)
	modelsAdd(admin, "qwen", nil, `{"model_id":"toolless","config":{"supports_tool_call":false}}`)
	agent := agentsPath + "/" + admin.Do("POST", agentsPath, `{"name":"a","system_prompt":"p","model_id":"small"}`).
		WantData(`{"model_id":"`+chat+`","tool_ids":[],"knowledge_ids":[],"variables":{},"config":{}}`).ID()
	for _, c := range []struct {
		change, field string
		status, code  int
	}{
		{`{"name":" "}`, "name", 400, 10000},
		{`{"config":{"temperature":2.1}}`, "config.temperature", 422, 20003},
		{`{"config":{"top_p":-1}}`, "config.top_p", 422, 20003},
		{`{"config":{"max_tokens":0}}`, "config.max_tokens", 422, 20003},
		{`{"config":{"max_tokens":1001}}`, "config.max_tokens", 422, 20003},
		{`{"config":{"memory":{"type":"summary"}}}`, "config.memory.type", 422, 20003},
		{`{"config":{"memory":{"max_messages":-1}}}`, "config.memory.max_messages", 422, 20003},
		{`{"model_id":"toolless","config":{"ask_user":true}}`, "model_id", 422, 20003},
		{`{"knowledge_ids":["kb_product_docs"]}`, "knowledge_ids[0]", 422, 20003},
		{`{"system_prompt":"` + strings.Repeat("{{a}}", 2000) + `","variables":{"a":"` + strings.Repeat("x", 1000) + `"}}`, "system_prompt", 422, 20003},
		{`{"model_id":"model_gpt4o"}`, "model_id", 400, 20004},
		{`{"model_id":"vectors"}`, "model_id", 400, 20004},
		{`{"model_id":null}`, "model_id", 400, 20004},
		{`{"tool_ids":["tool_search"]}`, "tool_ids[0]", 400, 20005},
		{`{"tool_ids":["tool_aaaaaaaaaaaaaaaa"]}`, "tool_ids[0]", 400, 20005},
		{`{"system_prompt":null}`, "system_prompt", 400, 20007},
		{`{"system_prompt":" {{a}}\n","variables":{"a":""}}`, "system_prompt", 400, 20007},
		{`{"system_prompt":"Hello {{name"}`, "system_prompt", 422, 20008},
		{`{"system_prompt":"Hello {{}}"}`, "system_prompt", 422, 20008},
		{`{"system_prompt":"Hello {{surname}}","variables":{"name":"Ann"}}`, "system_prompt", 422, 20008},
	} {
		r := admin.Do("PATCH", agent, c.change).WantError(c.status, c.code)
		chattest.WantJSON(t, r.JSON["errors"], `[{"field":"`+c.field+`"}]`)
	}
}
