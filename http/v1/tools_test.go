package v1_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
	"github.com/larkpal/larkpal/hub/run"
)

const (
	toolsPath = "/api/v1/tools"

	toolSearchExample = `{"name":"web_search","display_name":"网页搜索","description":"搜索互联网获取最新信息","type":"builtin",
		"parameters":{"type":"object","properties":{"query":{"type":"string","description":"搜索关键词"},
			"max_results":{"type":"integer","description":"最大返回条数","default":5}},"required":["query"]},
		"config":{"timeout_ms":10000,"retry_count":2}}`
	toolEmailExample = `{"name":"send_email","type":"http","config":{"method":"POST","url":"https://api.email.com/send",
		"headers":{"Authorization":"Bearer {{api_key}}"},"timeout_ms":5000}}`
)

// toolHandle is a tool that an admin has made.
type toolHandle struct {
	admin    chattest.Client
	id, path string
}

func toolCreate(admin chattest.Client, spec any) toolHandle {
	admin.T.Helper()
	id := admin.Do("POST", toolsPath, spec).Want(201).ID()
	return toolHandle{admin, id, toolsPath + "/" + id}
}

func (h toolHandle) test(arguments string) *chattest.Response {
	h.admin.T.Helper()
	return h.admin.Do("POST", h.path+"/actions/test", `{"arguments":`+arguments+`}`)
}

func toolSite(t *testing.T, handler http.HandlerFunc) string {
	site := httptest.NewServer(handler)
	t.Cleanup(site.Close)
	return site.URL
}

func toolWantText(t *testing.T, r *chattest.Response, present string, absent ...string) {
	t.Helper()
	if !strings.Contains(string(r.Body), present) {
		t.Errorf("got %v, want %q in it", r, present)
	}
	for _, text := range absent {
		if strings.Contains(string(r.Body), text) {
			t.Errorf("got %v, which shows %q", r, text)
		}
	}
}

func TestToolExamples(t *testing.T) {
	searxng := toolSite(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/search" && r.FormValue("format") == "json" {
			hit := fmt.Sprintf(`{"title":%q,"url":"https://lightbot.dev","content":"…","engine":"bing"}`, r.FormValue("q"))
			fmt.Fprintf(w, `{"results":[%s],"unresponsive_engines":[]}`, strings.Repeat(hit+",", 9)+hit)
		}
	})
	servertest.OnOneNodeAndAcross(t, nil, func(t *testing.T, a, b *servertest.Node) {
		admin := a.Admin("acme")
		created := admin.Do("POST", toolsPath, toolSearchExample).Want(201).WantData(toolSearchExample).WantData(`{"status":"active"}`)
		search := toolHandle{admin.At(b.URL), created.ID(), toolsPath + "/" + created.ID()}
		search.test(`{"query":"LightBot AI 平台","max_results":3}`).Want(200).
			WantData(`{"status":"success","output":{"results":[{"title":"LightBot AI 平台","url":"https://lightbot.dev"},{},{}]}}`)
		search.test(`{"query":"a&b=c","max_results":null}`).WantData(`{"output":{"results":[{"title":"a&b=c"},{},{},{},{}]}}`)
		chattest.WantJSON(t, search.test(`{"query":7}`).WantError(400, 10000).JSON["errors"], `[{"field":"arguments.query"}]`)
		search.test(`{"query":"x","max_results":-1}`).WantError(400, 10000)

		email := toolCreate(admin, toolEmailExample)
		admin.Do("GET", email.path, nil).WantData(toolEmailExample).WantData(`{"missing_secrets":["api_key"],"secrets":{},"parameters":{"type":"object"}}`)
		toolWantText(t, email.test(`{"api_key":"from-the-model"}`).WantError(500, 40005), "api_key")

		admin.Do("GET", toolsPath+"?type=builtin&status=active", nil).WantData(`{"items":[{"name":"web_search"}]}`)
		admin.Do("POST", toolsPath, toolSearchExample).WantError(409, 40002)
		admin.Do("PATCH", search.path, `{"name":"look_up"}`).WantData(`{"name":"look_up","config":{"builtin":"web_search","retry_count":2}}`)
		search.test(`{"query":"x"}`).Want(200)

		a.Admin("other").Do("POST", search.path+"/actions/test", nil).WantError(404, 40001)
		a.User("alice").Do("GET", search.path, nil).WantError(403, 10002)
		admin.Do("DELETE", search.path, nil).Want(204)
		search.test(`{}`).WantError(404, 40001)
	}, "LARKPAL_SEARXNG_URL", searxng)
}

func TestToolRefusals(t *testing.T) {
	t.Parallel()
	admin := servertest.Start(t, nil).Admin("acme")
	for fields, code := range map[string]int{
		`"type":"code","config":{"code":"x"},"parameters":{"type":"array"}`:                      40003,
		`"type":"code","config":{"code":"x"},"parameters":"text"`:                                40003,
		`"type":"code","config":{"code":"x"},"parameters":{"properties":{"a":{"type":"words"}}}`: 40003,
		`"type":"code","config":{"code":"x"},"parameters":{"$ref":"other.json"}`:                 40003,
		`"type":"builtin","config":{"builtin":"calculator"},"parameters":{"type":"object"}`:      40003,
		`"type":"builtin"`: 10000,
		`"type":"code"`:    10000,
		`"type":"code","config":{"code":"function main( {"}`:                        10000,
		`"type":"code","config":{"code":"x","url":"https://a.example"}`:             10000,
		`"type":"http","config":{"url":"https://{{host}}/x"}`:                       10000,
		`"type":"http","config":{"url":"https://a.example{{path}}"}`:                10000,
		`"type":"http","config":{"url":"ftp://a.example"}`:                          10000,
		`"type":"http","config":{"url":"https://me:pw@a.example"}`:                  10000,
		`"type":"http","config":{"url":"https://a.example","headers":{"Host":"b"}}`: 10000,
		`"type":"http","config":{"url":"https://a.example","body":{}}`:              10000,
		`"type":"mcp","config":{"mcp_server_id":"mcp_none"}`:                        40006,
	} {
		if r := admin.Do("POST", toolsPath, `{"name":"t",`+fields+`}`); r.JSON["code"] != float64(code) {
			t.Errorf("%s: got %v, want %d", fields, r, code)
		}
	}
	toolWantText(t, toolCreate(admin, toolSearchExample).test(`{"query":"x"}`).WantError(500, 40005), "LARKPAL_SEARXNG_URL")
}

func TestToolBuiltins(t *testing.T) {
	t.Parallel()
	article := strings.Repeat("<p>绿茶每公斤三百元，红茶每公斤两百元。Prices, as always, include tax, packing and delivery, and are reviewed at the start of each quarter by the buyers, who taste every lot before they order it.</p>", 20)
	site := toolSite(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/old":
			http.Redirect(w, r, "/page", http.StatusFound)
		case "/page":
			w.Header().Set("Content-Type", "text/html")
			page, _ := simplifiedchinese.GBK.NewEncoder().String(`<meta charset="gbk"><title>茶价</title><script>hidden()</script><nav>Menu</nav><article>` + article)
			fmt.Fprint(w, page)
		case "/image":
			fmt.Fprint(w, "\x89PNG\r\n\x1a\n\x00\x00\x00\x00")
		default:
			http.NotFound(w, r)
		}
	})
	admin := servertest.Start(t, nil, "LARKPAL_FETCH_NETWORKS", "127.0.0.1/32").Admin("acme")
	tools := map[string]toolHandle{}
	for _, b := range admin.Do("GET", "/api/v1/builtin-tools", nil).Want(200).Data("items").([]any) {
		if b := b.(chattest.Object); b["needs_knowledge_ids"] == false {
			tools[b["name"].(string)] = toolCreate(admin, chattest.Object{"name": b["name"], "type": "builtin"})
		}
	}
	admin.Do("GET", tools["calculator"].path, nil).WantData(`{"parameters":{"required":["expression"]}}`)
	tools["calculator"].test(`{"expression":"0.1+0.2"}`).WantData(`{"output":{"result":0.3}}`)
	toolWantText(t, tools["current_time"].test(`{"timezone":"Asia/Shanghai"}`), "+08:00")
	tools["current_time"].test(`{"timezone":"Mars"}`).WantError(400, 10000)

	fetch := tools["web_fetch"]
	toolWantText(t, fetch.test(`{"url":"`+site+`/old"}`).WantData(`{"output":{"title":"茶价","url":"`+site+`/page"}}`), "绿茶每公斤", "hidden", "Menu")
	fetch.test(`{"url":"` + site + `/page","start":2,"max_length":3}`).WantData(`{"output":{"content":"每公斤","next_start":5}}`)
	toolWantText(t, fetch.test(`{"url":"`+site+`/image"}`).WantError(500, 40005), "image/png")
	toolWantText(t, fetch.test(`{"url":"`+site+`/none"}`).WantError(500, 40005), "404")
	fetch.test(`{"url":"example.com"}`).WantError(400, 10000)
}

func TestToolsStayOffPrivateAddresses(t *testing.T) {
	t.Parallel()
	var reached atomic.Int32
	site := toolSite(t, func(http.ResponseWriter, *http.Request) { reached.Add(1) })
	request := `{"name":"inside","type":"http","config":{"url":"` + site + `"}}`

	n := servertest.Start(t, nil)
	tenant, operator := n.Admin("acme"), n.Admin("default")
	toolWantText(t, toolCreate(tenant, request).test(`{}`).WantError(500, 40005), "not a public one")
	toolWantText(t, toolCreate(operator, `{"name":"web_fetch","type":"builtin"}`).test(`{"url":"`+site+`"}`).WantError(500, 40005), "not a public one")
	for _, transport := range []string{"http", "sse"} {
		server := chattest.Object{"name": transport, "transport": transport, "config": chattest.Object{"url": site}}
		toolWantText(t, tenant.Do("POST", mcpPath, server).WantData(`{"status":"error"}`), "not a public one")
	}
	if reached.Load() != 0 {
		t.Error("the site was reached")
	}
	toolCreate(operator, request).test(`{}`).WantData(`{"output":{"status":200}}`)
	toolCreate(servertest.Start(t, nil, "LARKPAL_TENANT_NETWORKS", "127.0.0.1/32").Admin("acme"), request).test(`{}`).Want(200)
}

func TestToolSecrets(t *testing.T) {
	t.Parallel()
	secrets := []string{"stored/s3cret+", "s3cret", "literal-token", "query-token"}
	var elsewhere atomic.Int32
	other := toolSite(t, func(http.ResponseWriter, *http.Request) { elsewhere.Add(1) })
	site := toolSite(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.Header.Get("Authorization") != "Bearer stored/s3cret+" || r.Header.Get("X-Api-Key") != "literal-token" || r.FormValue("key") != "query-token":
			w.WriteHeader(http.StatusUnauthorized)
		case string(body) == `{"to":"away"}`:
			http.Redirect(w, r, other, http.StatusTemporaryRedirect)
		case string(body) == `{"to":"nobody"}`:
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprint(w, strings.ReplaceAll(fmt.Sprintf(`{"body":%s,"echo":%q}`, body, fmt.Sprint(r.Header, r.URL)), "/", `\/`))
	})
	n := servertest.Start(t, nil)
	admin := n.Admin("default")
	email := toolCreate(admin, strings.Replace(toolEmailExample, "https://api.email.com/send", site+"?key=query-token", 1))
	changed := admin.Do("PATCH", email.path, `{"secrets":{"api_key":"stored/s3cret+\n"},"config":{"headers":{"X-Api-Key":"literal-token","X-Plain":"shown"}}}`)
	toolWantText(t, changed.WantData(`{"missing_secrets":[],"secrets":{"api_key":"********"}}`), "shown", secrets...)
	admin.Do("PUT", email.path, changed.JSON["data"]).Want(200)

	toolWantText(t, email.test(`{"to":"me"}`).WantData(`{"output":{"body":{"to":"me"}}}`), "Bearer ********", secrets...)
	toolWantText(t, email.test(`{"to":"nobody"}`).WantError(500, 40005), "answered 400", secrets...)
	toolWantText(t, email.test(`{"to":"away"}`).WantError(500, 40005), "redirects", secrets...)
	toolWantText(t, admin.Do("PATCH", email.path, `{"config":{"url":"`+other+`"}}`).WantError(400, 10000), "given again")
	if elsewhere.Load() != 0 || strings.Contains(n.Log.String(), "s3cret") {
		t.Error("a secret got out")
	}
}

func TestToolRetriesAndBounds(t *testing.T) {
	t.Parallel()
	var tries atomic.Int32
	site := toolSite(t, func(w http.ResponseWriter, r *http.Request) {
		switch try := tries.Add(1); {
		case r.URL.Path == "/slow":
			<-r.Context().Done()
		case r.URL.Path == "/long":
			fmt.Fprint(w, strings.Repeat("茶", 2<<20))
		case r.URL.Path == "/wrong":
			w.WriteHeader(http.StatusBadRequest)
		case try < 3:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	admin := servertest.Start(t, nil).Admin("default")
	call := func(path, config string) *chattest.Response {
		tries.Store(0)
		return toolCreate(admin, fmt.Sprintf(`{"name":%q,"type":"http","config":{"url":%q,%s}}`, path, site+path, config)).test(`{}`)
	}
	for _, c := range []struct {
		path, config  string
		status, tries int
	}{
		{"/get", `"retry_count":2`, 200, 3},
		{"/once", `"retry_count":1`, 500, 2},
		{"/wrong", `"retry_count":2`, 500, 1},
		{"/post", `"retry_count":2,"method":"POST"`, 500, 1},
		{"/safe-post", `"retry_count":2,"method":"POST","idempotent":true`, 200, 3},
	} {
		if r := call(c.path, c.config); r.Status != c.status || int(tries.Load()) != c.tries {
			t.Errorf("%s: got %v after %d tries, want %d after %d", c.path, r, tries.Load(), c.status, c.tries)
		}
	}
	call("/slow", `"timeout_ms":50`).WantError(408, 40004)
	if output, _ := call("/long", `"retry_count":0`).Data("output").(string); len(output) > run.MaxToolOutput || !strings.HasSuffix(output, "茶\n[cut: the result was longer]") {
		t.Errorf("got %d bytes, want a cut result", len(output))
	}
}

func TestToolCode(t *testing.T) {
	t.Parallel()
	admin := servertest.Start(t, nil).Admin("acme")
	made := 0
	call := func(timeout int, code string) *chattest.Response {
		made++
		spec := chattest.Object{"name": fmt.Sprint(made), "type": "code", "config": chattest.Object{"code": code, "timeout_ms": timeout}}
		return toolCreate(admin, spec).test(`{"a":2,"text":"\"茶\" 🎉\u0000"}`)
	}
	const patient = 60_000
	call(patient, `function main({a, text}) { console.log(a); return {sum: a + 1, text} }`).WantData(`{"output":{"sum":3,"text":"\"茶\" 🎉\u0000"}}`)
	call(patient, `const main = async args => args.text + await 1`).WantData(`{"output":"\"茶\" 🎉\u00001"}`)
	call(patient, `async function main() {
		return [typeof require, typeof process, typeof fetch, typeof std, typeof os, await import("os").catch(() => "undefined")].every(kind => kind === "undefined")
	}`).WantData(`{"output":true}`)

	for code, problem := range map[string]string{
		"function main() {\n throw new Error('no tea') }":                                              "no tea (line 2)",
		`function main() { for (const all = [new Uint8Array(63 << 20)];;) all.push({n: all.length}) }`: "64 MiB of memory",
		`function main() { throw {why: "no tea"} }`:                                                    "no tea",
		`function other() {}`:                                                          "must define",
		`function main() { return main() + 1 }`:                                        "the code",
		`const main = () => new Promise(() => {})`:                                     "never settles",
		`const main = () => "x".repeat(5 << 20)`:                                       "more than 4 MiB",
		`function main() { for (const all = [];;) all.push(new Uint8Array(4 << 20)) }`: "64 MiB of memory",
		`for (const all = [];;) all.push(new Uint8Array(4 << 20))`:                     "64 MiB of memory",
	} {
		toolWantText(t, call(patient, code).WantError(500, 40005), problem)
	}
	toolWantText(t, admin.Do("POST", toolsPath, `{"name":"t","type":"code","config":{"code":"1\n2\n)"}}`), "(line 3)")
	call(200, `function main() { for (;;) try { for (;;); } catch {} }`).WantError(408, 40004)
	call(200, `const main = () => /^(a+)+$/.test("a".repeat(99) + "!")`).WantError(408, 40004)
}
