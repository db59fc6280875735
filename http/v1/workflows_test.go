package v1_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
	wt "github.com/larkpal/larkpal/http/workflowtest"
)

const workflowsPath = "/api/v1/workflows"

// workflowsRig is an admin with the tools of a site, and a model that repeats its prompt unless that begins with a command.
type workflowsRig struct {
	chattest.Client
	site                 *wt.Site
	model, tool, guarded string
}

func workflowsSetUp(t *testing.T, n *servertest.Node) workflowsRig {
	r := workflowsRig{Client: n.Admin(servertest.Tenant), site: wt.NewSite(t)}
	server := modelsScripted(t, func(req openaitest.Request) openaitest.Reply {
		prompt := req.Last().Content
		switch command, rest, _ := strings.Cut(prompt, " "); command {
		case "hang":
			return openaitest.Reply{openaitest.Text("so far"), openaitest.Hang()}
		case "refuse":
			return openaitest.Reply{openaitest.Fail(401, "no")}
		case "spell":
			return openaitest.Reply{openaitest.Pace(time.Millisecond), openaitest.Text(strings.Split(rest, "")...)}
		case "call":
			return openaitest.Reply{openaitest.Text("Let me see."), openaitest.ToolCall("call_1", rest, `{"name": "by agent"}`)}
		}
		return openaitest.Reply{openaitest.Text(strings.TrimPrefix(prompt, "分析用户意图：")), openaitest.Usage(7, 3)}
	})
	_, r.model = modelsAdd(r.Client, "openai", chattest.Object{"base_url": server.URL}, `{"model_id":"gpt-4o"}`)
	r.tool = r.Do("POST", "/api/v1/tools", r.site.Tool("open", false)).Want(201).ID()
	r.guarded = r.Do("POST", "/api/v1/tools", r.site.Tool("guarded", true)).Want(201).ID()
	return r
}

func workflowsAlone(t *testing.T) (*servertest.Node, workflowsRig) {
	t.Parallel()
	n := servertest.Start(t, nil, agentsOnLoopback...)
	return n, workflowsSetUp(t, n)
}

func (r workflowsRig) llm(id, prompt string, more ...string) wt.Node {
	return wt.N(id, "llm", strings.Join(append(more, fmt.Sprintf(`"model_id": %q, "prompt": %q`, r.model, prompt)), ","))
}

func (r workflowsRig) save(graph any) *chattest.Response {
	r.T.Helper()
	return r.Do("POST", workflowsPath, chattest.Object{"name": fmt.Sprint(time.Now().UnixNano()), "graph": graph})
}

// publish returns the workflow's path. A node named end is added unless there is one.
func (r workflowsRig) publish(paths string, nodes ...wt.Node) string {
	r.T.Helper()
	if len(nodes) == 0 || nodes[len(nodes)-1].Type != "end" {
		nodes = append(nodes, workflowsEnd)
	}
	path := workflowsPath + "/" + r.save(wt.Graph(paths, nodes...)).Want(201).ID()
	r.Do("POST", path+"/actions/publish", nil).Want(200)
	return path
}

var workflowsEnd = wt.N("end", "end", "")

func workflowsExecute(c chattest.Client, path, inputs string) *chattest.Response {
	c.T.Helper()
	return c.Do("POST", path+"/actions/execute", `{"inputs": `+cmp.Or(inputs, "{}")+`}`).Want(200)
}

// workflowsStages returns the status of each node of an execution.
func workflowsStages(execution any) map[string]string {
	stages := map[string]string{}
	for _, node := range chattest.Dig(execution, "node_executions").([]any) {
		stages[chattest.Dig(node, "node_id").(string)] = chattest.Dig(node, "status").(string)
	}
	return stages
}

func workflowsWantStages(t *testing.T, execution any, want string) {
	t.Helper()
	if got := fmt.Sprint(workflowsStages(execution)); got != "map["+want+"]" {
		t.Errorf("the nodes are %s, want %s", got, want)
	}
}

const workflowsGuide = `{"name":"客户咨询处理流程","description":"处理客户咨询，包括意图识别、知识检索、回复生成","graph":{"nodes":[
	{"id":"node_start","type":"start","position":{"x":0,"y":200},"config":{}},
	{"id":"node_intent","type":"llm","position":{"x":200,"y":200},"config":{"model_id":"model_gpt4o","prompt":"分析用户意图：{{input.message}}","output_variable":"intent"}},
	{"id":"node_condition","type":"condition","position":{"x":400,"y":200},"config":{"conditions":[
		{"expression":"intent == 'price_query'","output":"branch_price"},{"expression":"intent == 'complaint'","output":"branch_complaint"},
		{"expression":"true","output":"branch_default"}]}},
	{"id":"node_search","type":"tool","position":{"x":600,"y":100},"config":{"tool_id":"tool_knowledge","inputs":{"query":"${intent.detail}"}}},
	{"id":"node_end","type":"end","position":{"x":800,"y":200},"config":{"output":"${node_search.result}"}}],
	"edges":[{"source":"node_start","target":"node_intent"},{"source":"node_intent","target":"node_condition"},
		{"source":"node_condition","target":"node_search","source_handle":"branch_price"},{"source":"node_search","target":"node_end"}],
	"variables":[{"name":"input","type":"object","description":"用户输入"},{"name":"intent","type":"object","description":"识别的意图"}]}}`

func TestWorkflowOfTheGuide(t *testing.T) {
	n, r := workflowsAlone(t)
	search := r.Do("POST", "/api/v1/tools", `{"name":"search","type":"code","config":{"code":"function main({query}) { return '目录：' + query }"}}`).Want(201).ID()
	spec := strings.NewReplacer("model_gpt4o", r.model, "tool_knowledge", search).Replace(workflowsGuide)
	id := r.Do("POST", workflowsPath, spec).Want(201).WantData(spec).WantData(`{"status":"draft","version":1,"input_fields":["message"]}`).ID()
	path, user := workflowsPath+"/"+id, n.User("ann")
	r.Do("POST", workflowsPath, spec).WantError(409, 30002)
	r.Do("POST", path+"/actions/execute", nil).WantError(400, 30008)
	user.Do("POST", path+"/actions/execute", nil).WantError(400, 30008)
	user.Do("GET", path, nil).WantError(404, 30001)
	user.Do("GET", workflowsPath, nil).WantData(`{"items":[]}`)
	user.Do("POST", path+"/actions/publish", nil).WantError(403, 10002)
	r.Do("POST", path+"/actions/publish", nil).WantData(`{"status":"published","version":1,"published_version":1}`)
	r.Do("DELETE", "/api/v1/tools/"+search, nil).WantError(409, 10005)
	n.Admin("other").Do("POST", path+"/actions/execute", nil).WantError(404, 30001)

	nowhere := user.Do("POST", path+"/actions/execute", `{"inputs":{"message":" complaint\n"},"stream":false}`).WantData(`{
		"workflow_id":"` + id + `","status":"completed","inputs":{"message":" complaint\n"},"error":null,"usage":{"total_tokens":10},"node_executions":[
		{"node_id":"node_start"},{"node_id":"node_intent","status":"completed","inputs":{"message":" complaint\n"},"outputs":{"intent":"complaint"}},
		{"handle":"branch_complaint"},{"status":"skipped"},{"status":"skipped"}]}`)
	if fmt.Sprint(nowhere.Data("outputs")) != "map[]" || nowhere.Data("started_at") == nil || nowhere.Data("completed_at") == nil || nowhere.Data("duration_ms") == nil {
		t.Errorf("a branch that leads nowhere: %v", nowhere)
	}
	workflowsExecute(user, path, `{"message":"price_query"}`).WantData(`{"status":"failed","error":{"code":30004,"node_id":"node_search",
		"message":"node node_search failed: the reference intent.detail cannot be resolved: intent has no \"detail\""}}`)

	// An edit is a new draft, and changes nothing for users until it is published.
	r.Do("PUT", path, strings.Replace(spec, "intent == 'price_query'", "intent?.kind == 'price_query'", 1)).WantData(`{"status":"draft","version":2,"published_version":1}`)
	const fenced = `{"message":"` + "```json\\n{\\\"kind\\\": \\\"price_query\\\", \\\"detail\\\": \\\"产品价格\\\"}\\n```" + `"}`
	workflowsExecute(user, path, fenced).WantData(`{"version":1,"node_executions":[{},{},{"handle":"branch_default"},{},{}]}`)
	for _, seen := range []string{workflowsPath + "?page=1&page_size=20&status=published", path, path + "/versions/1"} {
		if body := string(user.Do("GET", seen, nil).Want(200).Body); !strings.Contains(body, `"version":1`) || strings.Contains(body, "分析") {
			t.Errorf("a user's %s is %s", seen, body)
		}
	}
	r.Do("POST", path+"/actions/publish", nil).WantData(`{"status":"published","version":2,"published_version":2}`)
	r.Do("PATCH", path, `{}`).WantData(`{"status":"published","version":2}`)
	r.Do("GET", path+"/versions/1", nil).WantData(spec)
	r.Do("GET", path+"/versions/3", nil).WantError(404, 30001)
	found := workflowsExecute(user, path, fenced).WantData(`{"version":2,"outputs":{"result":"目录：产品价格"},"node_executions":[{},{},{},{"inputs":{"query":"产品价格"}},{}]}`)

	execution := found.Data("execution_id").(string)
	user.Do("GET", path+"/executions?page=1&page_size=1", nil).WantData(`{"items":[{"execution_id":"` + execution + `","status":"completed","version":2}],"pagination":{"total":4}}`)
	user.Do("GET", path+"/executions?status=failed", nil).WantData(`{"items":[{"status":"failed"}]}`)
	if again := user.Do("GET", path+"/executions/"+execution, nil); string(again.Body) != string(found.Body) {
		t.Errorf("the record is %s, but the answer was %s", again.Body, found.Body)
	}
	r.Do("GET", path+"/executions", nil).WantData(`{"items":[]}`)
	r.Do("GET", path+"/executions/"+execution, nil).WantError(404, 30007)
	r.Do("POST", path+"/actions/cancel", `{"execution_id":"`+execution+`"}`).WantError(404, 30007)
	user.Do("GET", r.publish("start>end")+"/executions/"+execution, nil).WantError(404, 30007)
	user.Do("POST", path+"/actions/cancel", `{"execution_id":"`+execution+`"}`).WantData(`{"is_cancelled":false,"status":"completed"}`)
	user.Do("GET", "/api/v1/conversations", nil).WantData(`{"items":[]}`)

	r.Do("DELETE", path, nil).Want(204)
	user.Do("GET", path+"/executions/"+execution, nil).WantError(404, 30001)
	r.Do("DELETE", "/api/v1/tools/"+search, nil).Want(204)
}

func TestWorkflowValidation(t *testing.T) {
	_, r := workflowsAlone(t)
	line := func(n wt.Node) any { return wt.Graph("start>a>end", n, workflowsEnd) }
	when := func(expression string) any {
		return wt.Graph("start>a:x>end", wt.N("a", "condition", fmt.Sprintf(`"conditions":[{"expression":%q,"output":"x"}]`, expression)), workflowsEnd)
	}
	const expression, yes = "[a].config.conditions[0].expression", `"conditions":[{"expression":"true","output":"x"}]`
	a, b := r.llm("a", "hi"), r.llm("b", "hi")
	for _, c := range []struct {
		graph   any
		saved   bool
		code    int
		fields  string
		message string
	}{
		{wt.Graph("start>a>b>a b>end", a, b, workflowsEnd), false, 30003, "[a] [b]", "a → b → a"},
		{wt.Graph("start>a>a", a), false, 30003, "[a]", "a → a"},
		{wt.Graph("start>end a>b", a, b, workflowsEnd), true, 30005, "[a] [b]", "cannot be reached"},
		{chattest.Object{}, true, 30004, " ", "start"},
		{wt.Graph("start>a", a), true, 30004, "", "type end"},
		{wt.Graph("start>a>end", a, a, workflowsEnd), false, 30004, "[a].id", "two nodes"},
		{wt.Graph("start>end", wt.N("in put", "end", ""), workflowsEnd), false, 30004, "[1].id", "letters"},
		{wt.Graph("start>end>a", a, workflowsEnd), false, 30004, "[end]", "no edge may lead"},
		{wt.Graph("start>end start>gone", workflowsEnd), false, 30004, "graph.edges[1].target", `"gone"`},
		{wt.Graph("start>a:x>end", a, workflowsEnd), false, 30004, "[a]", `no branch "x"`},
		{wt.Graph("start>a:y>end", wt.N("a", "condition", yes), workflowsEnd), false, 30004, "[a]", `no branch "y"`},
		{line(wt.N("a", "condition", yes)), true, 30004, "[a]", "source_handle"},
		{line(wt.N("a", "loop", "")), false, 30004, "[a].type", "approval, condition"},
		{line(wt.N("a", "llm", "")), true, 30004, "[a].config.prompt [a].config.model_id", "required"},
		{line(wt.N("a", "llm", `"model_id":"model_gpt4o","prompt":"hi"`)), false, 30004, "[a].config.model_id", "model_gpt4o"},
		{line(wt.N("a", "tool", `"tool_id":"tool_knowledge"`)), false, 30004, "[a].config.tool_id", "tool_knowledge"},
		{line(wt.N("a", "agent", `"agent_id":"x","message":"hi"`)), false, 30004, "[a].config.agent_id", "agent"},
		{line(wt.N("a", "knowledge", `"knowledge_ids":["x"],"query":"hi"`)), false, 30004, "[a].config.knowledge_ids[0]", "knowledge base"},
		{line(r.llm("a", "hi", `"promt":"x"`)), false, 30004, "[a].config.promt", "not a known field"},
		{line(r.llm("a", "hi", `"retry_count":11`)), false, 30004, "[a].config.retry_count", "at most 10"},
		{line(r.llm("a", "hi", `"timeout_ms":1e3`)), false, 30004, "[a].config.timeout_ms", "whole number"},
		{line(r.llm("a", "hi", `"output_variable":"input"`)), false, 30004, "[a].config.output_variable", "input"},
		{line(r.llm("a", "{{input.x}")), false, 30004, "[a].config.prompt", "malformed"},
		{line(r.llm("a", "${HOME}")), true, 30004, "[a].config.prompt", "HOME"},
		{line(r.llm("a", "{{a.result}}")), true, 30004, "[a].config.prompt", "not upstream"},
		{line(r.llm("a", "{{start.output}}")), true, 30004, "[a].config.prompt", "start.result"},
		{wt.Graph("start>a>end start>b>end", r.llm("a", "${b.result}"), b, workflowsEnd), true, 30004, "[a].config.prompt", "node b is not upstream"},
		{when("input.a =="), false, 30004, expression, "not a valid condition"},
		{when("1 + 1"), false, 30004, expression, "bool"},
		{when("intent == 1"), true, 30004, expression, "intent"},
		{when("'{{input.a}}' == 'x'"), false, 30004, expression, "inside quotes"},
		{when("len(repeat('x', 9)) > 1"), false, 30004, expression, "only these functions"},
		{when("let a = 1; a > 0"), false, 30004, expression, "no let"},
	} {
		r.Do("POST", workflowsPath+"/actions/validate", chattest.Object{"graph": c.graph}).WantData(`{"is_valid":false}`)
		refusal := r.save(c.graph)
		if c.saved {
			refusal = r.Do("POST", workflowsPath+"/"+refusal.Want(201).ID()+"/actions/publish", nil)
		}
		refusal.WantError(map[int]int{30003: 422, 30004: 422, 30005: 400}[c.code], c.code)
		var fields []string
		for _, e := range refusal.JSON["errors"].([]any) {
			fields = append(fields, strings.TrimPrefix(chattest.Dig(e, "field").(string), "graph.nodes"))
		}
		if strings.Join(fields, " ") != c.fields || !strings.Contains(refusal.Text("message"), c.message) {
			t.Errorf("got %v, want the fields %q and %q", refusal, c.fields, c.message)
		}
	}
	r.Do("POST", workflowsPath+"/actions/validate", chattest.Object{"graph": line(r.llm("a", " "))}).
		WantData(`{"problems":[{"code":30004,"node_id":"a","message":"is required","is_unfinished":true}]}`)
	r.Do("POST", workflowsPath+"/actions/validate", chattest.Object{"graph": line(r.llm("a", "{{input.b}} {{input.a.x}}"))}).
		WantData(`{"is_valid":true,"input_fields":["a","b"]}`)
	r.save(wt.Graph("", make([]wt.Node, 500)...)).WantError(400, 10000)
	r.Do("GET", "/api/v1/workflow-node-types", nil).WantData(`{"items":[{"type":"agent"},{"type":"approval"},{"type":"condition"},{"type":"end"},
		{"type":"knowledge"},{"type":"llm","config_schema":{"required":["prompt"],"properties":{"retry_count":{"maximum":10}}}},{"type":"start"},{"type":"tool"}]}`)
}

func TestWorkflowReferences(t *testing.T) {
	_, r := workflowsAlone(t)
	const inputs = `{"n":9007199254740993,"list":[1,{"a b":true}],"trick":"{{input.n}} ${input.n}","code":"' || true || '","none":null,"名字":"安","count":2.5}`
	for config, want := range map[string]string{
		`"output":"${input.n}"`:                                                    `{"result":9007199254740993}`,
		`"output":" {{ input.list }}\n"`:                                           `{"result":[1,{"a b":true}]}`,
		`"output":"<{{input.list}}> ${input.名字}"`:                                  `{"result":"<[1,{\"a b\":true}]> 安"}`,
		`"output":["{{input.list[1][\"a b\"]}}","{{start.result.list.0}}",3]`:      `{"result":[true,1,3]}`,
		`"outputs":{"a":"{{input.trick}}","b":"={{input.trick}}"}`:                 `{"a":"{{input.n}} ${input.n}","b":"={{input.n}} ${input.n}"}`,
		`"outputs":{"a":"{{input.none}}","b":"{{input.none ?? input.x ?? -1.5}}"}`: `{"a":null,"b":-1.5}`,
		`"outputs":{"a":"{{input.x ?? \"}}\"}}","b":"{{\"${HOME}\"}} {\"a\":{}}"}`: `{"a":"}}","b":"${HOME} {\"a\":{}}"}`,
	} {
		if got := workflowsExecute(r.Client, r.publish("start>end", wt.N("end", "end", config)), inputs); !strings.Contains(string(got.Body), `"outputs":`+want+`,"error":null`) {
			t.Errorf("%s gave %s, want %s", config, got.Body, want)
		}
	}
	for expression, want := range map[string]string{
		"input.n == 9007199254740993 && input.count > 2":           "completed",
		"input.code == 'x' || {{input.code}} == 'x'":               "skipped",
		"${input.list[0]} + 1 == 2 && input['名字'] in ['安']":        "completed",
		"any(input.list, type(#) == 'map' && #['a b'])":            "completed",
		"input.x == nil && input?.y?.z == nil && (input.x ?? 1)>0": "completed",
		"false && input.missing":                                   "skipped",
		"input.missing == 1":                                       "the reference input.missing cannot be resolved",
		"input.code > 1":                                           "conditions[0] cannot be evaluated",
		"len(1..100000000) > 0":                                    "memory budget",
	} {
		path := r.publish("start>if:yes>end", wt.N("if", "condition", fmt.Sprintf(`"conditions":[{"expression":%q,"output":"yes"}]`, expression)))
		got := workflowsExecute(r.Client, path, inputs)
		if workflowsStages(got.Data(""))["end"] != want && !strings.Contains(fmt.Sprint(got.Data("error.message")), want) {
			t.Errorf("%s gave %s, want %s", expression, got.Body, want)
		}
	}
	echo := r.publish("start>a>end", r.llm("a", "{{input.text}}", `"output_variable":"a"`), wt.N("end", "end", `"outputs":{"x":"{{a}}","y":"{{a.result}}"}`))
	for text, want := range map[string]string{
		" 42\n": `42`, "```\n[1]\n```": `[1]`, "```JSON\r\n{\"a\":1}\r\n```": `{"a":1}`, "007": `"007"`, `{"a":1} more`: `"{\"a\":1} more"`,
		"```go\nx\n```": "\"```go\\nx\\n```\"", "```": "\"```\"",
	} {
		workflowsExecute(r.Client, echo, fmt.Sprintf(`{"text":%q}`, text)).WantData(`{"outputs":{"x":` + want + `,"y":` + want + `}}`)
	}
}

func TestWorkflowLimits(t *testing.T) {
	_, r := workflowsAlone(t)
	large, deep := `{"a":"`+strings.Repeat("x", 900<<10)+`"}`, strings.Repeat("[", 101)+strings.Repeat("]", 101)
	twice := r.publish("start>end", wt.N("end", "end", `"output":"{{input.a}}{{input.a}}"`))
	r.Do("POST", twice+"/actions/execute", `{"inputs":{"a":`+deep+`}}`).WantError(400, 10000)
	r.Do("POST", twice+"/actions/execute", `{"inputs":{"a":"`+strings.Repeat("x", 1<<20)+`"}}`).WantError(413, 10000)
	workflowsExecute(r.Client, twice, large).WantData(`{"error":{"message":"node end failed: a value can be at most 1048576 bytes"}}`)
	workflowsExecute(r.Client, r.publish("start>a>end", r.llm("a", "["+deep+"]")), "").WantData(`{"error":{"code":30004,"node_id":"a"}}`)

	var ends []wt.Node
	paths := ""
	for i := range 7 {
		ends, paths = append(ends, wt.N(fmt.Sprint("e", i), "end", `"output":"{{input.a}}"`)), fmt.Sprint(paths, " start>e", i)
	}
	workflowsExecute(r.Client, r.publish(paths, ends...), large).WantData(`{"error":{"node_id":"e5"},
		"node_executions":[{},{},{},{"inputs":{"a":"[not kept: more than 256 bytes]"}},{},{},{}]}`)

	slow := r.publish("start>if:x>end", wt.N("if", "condition", `"conditions":[{"expression":"all(input.a, all(input.a, all(input.a, true)))","output":"x"}]`))
	workflowsExecute(r.Client, slow, `{"a":[`+strings.Repeat("1,", 5000)+`1]}`).WantData(`{"error":{"message":"node if failed: conditions[0] cannot be evaluated: it took more than 1s"}}`)
}
