package v1_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
)

const (
	modelsProviders = "/api/v1/model-providers"
	modelsKey       = "sk-a-key-that-nobody-may-see"
)

// modelsAdd registers a provider of its own with one model, and returns the model's path and id.
func modelsAdd(admin chattest.Client, typ string, config chattest.Object, model string) (path, id string) {
	admin.T.Helper()
	name := fmt.Sprint("provider ", admin.Do("GET", modelsProviders, nil).Data("pagination.total"))
	path = modelsProviders + "/" + admin.Do("POST", modelsProviders, chattest.Object{"name": name, "type": typ, "config": config}).Want(201).ID() + "/models"
	id = admin.Do("POST", path, model).Want(201).ID()
	return path + "/" + id, id
}

// modelsScripted starts a model server that is closed with the test.
func modelsScripted(t *testing.T, respond func(openaitest.Request) openaitest.Reply) *openaitest.Server {
	server := openaitest.NewServerFunc(respond)
	t.Cleanup(server.Close)
	return server
}

func modelsHello(openaitest.Request) openaitest.Reply {
	return openaitest.Reply{openaitest.Text("Hello", "!"), openaitest.Usage(520, 45)}
}

func TestProvidersAndModels(t *testing.T) {
	servertest.OnOneNodeAndAcross(t, nil, func(t *testing.T, a, b *servertest.Node) {
		admin, server := a.Admin("default"), modelsScripted(t, modelsHello)
		const openAI = `{"name":"openai","display_name":"OpenAI","type":"openai","config":{"api_key":"sk-xxx","base_url":"https://api.openai.com/v1"}}`
		provider := modelsProviders + "/" + admin.Do("POST", modelsProviders, openAI).Want(201).
			WantData(`{"name":"openai","display_name":"OpenAI","type":"openai","status":"active","model_count":0,"config":{"api_key":"********"}}`).ID()
		admin.Do("POST", modelsProviders, openAI).WantError(409, 10005)

		const gpt = `{"model_id":"gpt-4o","display_name":"GPT-4o","type":"chat","context_window":128000,"max_output_tokens":16384,
			"config":{"supports_stream":true,"supports_tool_call":true,"supports_vision":true}}`
		id := admin.Do("POST", provider+"/models", gpt).Want(201).WantData(gpt).ID()
		admin.Do("POST", provider+"/models", gpt).WantError(409, 10005)
		embedder := admin.Do("POST", provider+"/models", `{"model_id":"text-embedding-3-small","type":"embedding"}`).Want(201).ID()
		admin.Do("GET", provider, nil).WantData(`{"model_count":2}`)
		admin.At(b.URL).Do("GET", "/api/v1/models?type=chat&status=active", nil).WantData(`{"items":[{"id":"` + id + `","provider_name":"openai",
			"model_id":"gpt-4o","display_name":"GPT-4o","type":"chat","context_window":128000,"supports_stream":true,"supports_tool_call":true}]}`)

		// The stored key does not follow the provider to another host.
		admin.Do("PATCH", provider, chattest.Object{"config": chattest.Object{"base_url": server.URL}}).WantError(400, 10000)
		admin.Do("PATCH", provider, chattest.Object{"config": chattest.Object{"base_url": server.URL, "api_key": modelsKey}}).Want(200)
		admin.Do("PUT", provider, admin.Do("PATCH", provider, `{"display_name":"Mine"}`).Want(200).Data("")).WantData(`{"display_name":"Mine"}`)
		for _, path := range []string{provider + "/models/" + id, provider + "/models/gpt-4o", "/api/v1/models/" + id} {
			admin.At(b.URL).Do("POST", path+"/actions/test", nil).WantData(`{"status":"success","model_version":"gpt-4o","test_response":"Hello!"}`)
		}
		if got := server.Requests()[0].Header.Get("Authorization"); got != "Bearer "+modelsKey || server.Connections() != 1 {
			t.Errorf("the provider got %q on %d connections", got, server.Connections())
		}

		admin.Do("PATCH", provider+"/models/"+id, `{"config":{"supports_vision":false}}`).WantData(`{"config":{"supports_vision":false,"supports_stream":true}}`)
		admin.Do("PATCH", provider+"/models/"+id, `{"supports_vision":true}`).WantError(400, 10000)
		admin.Do("PATCH", provider+"/models/"+id, `{"type":"image"}`).WantError(400, 60007)
		admin.Do("PATCH", provider+"/models/"+id, `{"max_output_tokens":200000}`).WantError(400, 60007)
		admin.Do("PATCH", provider+"/models/"+embedder, `{"model_id":"another"}`).WantError(400, 60007)

		stranger := a.Admin("other")
		stranger.Do("GET", provider+"/models", nil).WantError(404, 60001)
		stranger.Do("POST", "/api/v1/models/"+id+"/actions/test", nil).WantError(404, 60002)
		stranger.Do("GET", "/api/v1/models", nil).WantData(`{"items":[]}`)

		agent := admin.Do("POST", "/api/v1/agents", `{"name":"a","system_prompt":"p","model_id":"`+id+`"}`).Want(201).ID()
		admin.Do("DELETE", provider+"/models/"+id, nil).WantError(409, 10005)
		admin.Do("DELETE", provider, nil).WantError(409, 10005)
		admin.Do("DELETE", "/api/v1/agents/"+agent, nil).Want(204)
		admin.Do("DELETE", provider+"/models/"+id, nil).Want(204)
		admin.Do("GET", provider+"/models/"+id, nil).WantError(404, 60002)
		admin.Do("DELETE", provider, nil).Want(204)
		admin.Do("GET", provider, nil).WantError(404, 60001)
		admin.Do("GET", "/api/v1/models", nil).WantData(`{"items":[]}`)
	})
}

func TestProviderConfigIsChecked(t *testing.T) {
	t.Parallel()
	admin := servertest.Start(t, nil).Admin("default")
	for _, config := range []string{
		`{}`, `{"base_url":"api.example.com"}`, `{"base_url":"https://me:hunter2@example.com"}`, `{"base_url":"https://example.com?key=hunter2"}`,
		`{"base_url":"https://example.com","api_key":"hunter2\nX: y"}`, `{"base_url":"https://example.com","headers":{"a b":"hunter2"}}`,
		`{"base_url":"https://example.com","paths":{"chat":"https://example.org/"}}`, `{"base_url":"https://example.com","api_key":"********"}`,
	} {
		if r := admin.Do("POST", modelsProviders, `{"name":"p","type":"custom","config":`+config+`}`).WantError(400, 10000); strings.Contains(string(r.Body), "hunter2") {
			t.Errorf("%s was echoed: %v", config, r)
		}
	}
	ollama := admin.Do("POST", modelsProviders, `{"name":"p","type":"ollama"}`).WantData(`{"config":{"base_url":"http://localhost:11434/v1","api_key":""}}`).ID()
	admin.Do("POST", modelsProviders+"/"+ollama+"/models", `{"model_id":"m","type":"rerank"}`).WantError(400, 60007)
}

func TestEachProviderAndModelTypeOnTheWire(t *testing.T) {
	t.Parallel()
	admin := servertest.Start(t, nil).Admin("default")
	const (
		chat     = `{"model":"m-2024","choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}]}`
		vector   = `{"data":[{"index":0,"embedding":[1,2,3]}]}`
		ranked   = `[{"index":1,"relevance_score":0.1},{"index":0,"relevance_score":0.9}]`
		scores   = "the scores [0.9 0.1] for a relevant and an irrelevant text"
		bearer   = "Authorization: Bearer " + modelsKey
		unstream = `"config":{"supports_stream":false}`
	)
	for _, c := range []struct{ provider, base, config, model, uri, header, sent, answer, response string }{
		{"openai", "/v1", ``, unstream, "/v1/chat/completions", bearer, `{"model":"m","stream":false}`, chat, "Hi"},
		{"openai", "/v1", ``, `"type":"embedding","config":{"dimensions":3}`, "/v1/embeddings", bearer, `{"dimensions":3}`, vector, "a vector of 3 dimensions"},
		{"openai", "/v1", ``, `"type":"rerank"`, "/v1/rerank", bearer, `{"top_n":2}`, `{"results":` + ranked + `}`, scores},
		{"openai", "/v1", ``, `"type":"image"`, "/v1/images/generations", bearer, `{"model":"m"}`, `{"data":[{"b64_json":"AA=="}]}`, "a picture"},
		{"openai", "", `,"api_version":"2024-10-21"`, unstream, "/openai/deployments/m/chat/completions?api-version=2024-10-21", "Api-Key: " + modelsKey, `{}`, chat, "Hi"},
		{"ollama", "", ``, `"type":"embedding"`, "/v1/embeddings", bearer, `{}`, vector, "a vector of 3 dimensions"},
		{"qwen", "/compatible-mode/v1", ``, `"config":{"supports_stream":false,"extra_body":{"enable_thinking":false,"model":"x"}}`,
			"/compatible-mode/v1/chat/completions", bearer, `{"enable_thinking":false,"model":"m"}`, chat, "Hi"},
		{"qwen", "/compatible-mode/v1", ``, `"type":"rerank"`, "/api/v1/services/rerank/text-rerank/text-rerank", bearer,
			`{"input":{},"parameters":{"top_n":2}}`, `{"output":{"results":` + ranked + `}}`, scores},
		{"qwen", "/compatible-mode/v1", ``, `"type":"image"`, "/api/v1/services/aigc/multimodal-generation/generation", bearer,
			`{"input":{"messages":[{"role":"user"}]}}`, `{"output":{"choices":[{"message":{"content":[{"image":"https://example.com/a.png"}]}}]}}`, "https://example.com/a.png"},
		{"custom", "/v1", `,"headers":{"X-Token":"t0ken"},"paths":{"rerank":"/score"}`, `"type":"rerank"`, "/score", "X-Token: t0ken", `{}`,
			`[{"index":0,"score":0.9},{"index":1,"score":0.1}]`, scores},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var sent any
			name, value, _ := strings.Cut(c.header, ": ")
			if err := json.NewDecoder(r.Body).Decode(&sent); err != nil || r.RequestURI != c.uri || r.Header.Get(name) != value {
				t.Errorf("%s, %s: got %s with %v, %v", c.provider, c.model, r.RequestURI, r.Header, err)
			}
			chattest.WantJSON(t, sent, c.sent)
			_, _ = io.WriteString(w, c.answer)
		}))
		var config chattest.Object
		_ = json.Unmarshal(fmt.Appendf(nil, `{"base_url":%q,"api_key":%q%s}`, server.URL+c.base, modelsKey, c.config), &config)
		path, _ := modelsAdd(admin, c.provider, config, `{"model_id":"m",`+c.model+`}`)
		version := map[bool]string{true: "m-2024", false: "m"}[c.answer == chat]
		admin.Do("POST", path+"/actions/test", nil).Want(200).WantData(fmt.Sprintf(`{"model_version":%q,"test_response":%q}`, version, c.response))
		server.Close()
	}
}

func TestProviderFailuresHaveCodes(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, nil)
	admin := node.Admin("default")
	for _, c := range []struct {
		reply        openaitest.Reply
		status, code int
	}{
		{openaitest.Reply{openaitest.Fail(404, "no such model")}, 404, 60002},
		{openaitest.Reply{openaitest.Fail(401, "Incorrect API key: "+modelsKey)}, 400, 60003},
		{openaitest.Reply{openaitest.Cut()}, 502, 60004},
		{openaitest.Reply{openaitest.Header("Retry-After", "30"), openaitest.Fail(429, "slow down")}, 429, 60005},
		{openaitest.Reply{openaitest.Respond(200, "<html>")}, 500, 60006},
		{openaitest.Reply{openaitest.Fail(400, "cannot read "+modelsKey+" or header-secret")}, 400, 60007},
	} {
		server := modelsScripted(t, func(openaitest.Request) openaitest.Reply { return c.reply })
		server.OnLookup(func(openaitest.Lookup) openaitest.Reply { return c.reply })
		for _, typ := range []string{"chat", "embedding", "rerank"} {
			config := chattest.Object{"base_url": server.URL, "api_key": modelsKey, "headers": chattest.Object{"X-Token": "Bearer header-secret"}}
			path, _ := modelsAdd(admin, "openai", config, `{"model_id":"m","type":"`+typ+`"}`)
			r := admin.Do("POST", path+"/actions/test", nil).WantError(c.status, c.code)
			if text := string(r.Body) + node.Log.String(); strings.Contains(text, modelsKey) || strings.Contains(text, "header-secret") {
				t.Errorf("a secret is in %s", text)
			}
			if (r.Header.Get("Retry-After") == "30") != (c.code == 60005) {
				t.Errorf("Retry-After is %q for %v", r.Header.Get("Retry-After"), r)
			}
		}
	}
}

func TestOnlyTheOperatorsProvidersMayBePrivate(t *testing.T) {
	t.Parallel()
	server, tenant := modelsScripted(t, modelsHello), servertest.Start(t, nil).Admin("acme")
	path, _ := modelsAdd(tenant, "ollama", chattest.Object{"base_url": server.URL}, `{"model_id":"m"}`)
	if r := tenant.Do("POST", path+"/actions/test", nil).WantError(502, 60004); server.Connections() > 0 || !strings.Contains(r.Text("message"), "private") {
		t.Errorf("got %v after %d connections", r, server.Connections())
	}
}

func TestEnvironmentsModelIsEveryTenants(t *testing.T) {
	t.Parallel()
	server := modelsScripted(t, modelsHello)
	admin := servertest.Start(t, nil, "LARKPAL_RUNTIME", "demo",
		"LARKPAL_AGENT_LLM_BASE_URL", server.URL, "LARKPAL_AGENT_LLM_MODEL", "house", "LARKPAL_AGENT_LLM_API_KEY", modelsKey).Admin("acme")
	_, own := modelsAdd(admin, "qwen", nil, `{"model_id":"qwen-max"}`)

	const house = `{"id":"model_default","model_id":"house","provider_id":null,"read_only":true}`
	for query, items := range map[string]string{
		"": house + `,{"id":"` + own + `"}`, "page_size=1": house, "page_size=1&page=2": `{"id":"` + own + `"}`, "page=2": "",
		"model_id_like=OUS": house, "type=embedding": "",
	} {
		r := admin.Do("GET", "/api/v1/models?"+query, nil).WantData(`{"items":[` + items + `]}`)
		if text := string(r.Body); strings.Contains(text, modelsKey) || strings.Contains(text, "127.0.0.1") {
			t.Errorf("its key or URL is in %s", text)
		}
	}
	admin.Do("POST", "/api/v1/models/model_default/actions/test", nil).WantData(`{"test_response":"Hello!"}`)
	agent := admin.Do("POST", "/api/v1/agents", `{"name":"a","system_prompt":"p"}`).WantData(`{"model_id":"model_default"}`).ID()
	admin.Do("POST", "/api/v1/agents/"+agent+"/chat", `{"message":"hi"}`).WantData(`{"content":"Hello!","model":"house"}`)
}
