package v1_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
)

const (
	kbBases = "/api/v1/knowledge-bases"
	kbGuide = "# Agent 管理\n\n创建 Agent 的步骤如下：进入管理页面，点击新建，填写名称后保存。\n\n# 计费\n\n专业版的价格是每月九十九元。Refunds are paid within ten days.\n"
	kbPets  = "猫喜欢吃鱼。Ｗｉ－Ｆｉ 的密码贴在冰箱上。"
)

// kb is a knowledge base as one admin sees it at one node.
type kb struct {
	chattest.Client
	id, path string
}

func kbCreate(admin chattest.Client, spec string) kb {
	admin.T.Helper()
	id := admin.Do("POST", kbBases, spec).Want(201).ID()
	return kb{admin, id, kbBases + "/" + id}
}

func (b kb) at(n *servertest.Node) kb {
	b.URL = n.URL
	return b
}

func (b kb) upload(name, content string, fields ...string) *chattest.Response {
	b.T.Helper()
	return b.Upload(b.path+"/documents", name, content, fields...)
}

// add returns the path of a document that has been indexed.
func (b kb) add(name, content string, fields ...string) string {
	b.T.Helper()
	path := b.path + "/documents/" + b.upload(name, content, fields...).Want(202).ID()
	b.settle()
	b.Do("GET", path, nil).WantData(`{"status":"completed","stage":"done","progress":100,"error":null}`)
	return path
}

func (b kb) settle() {
	b.T.Helper()
	chattest.Eventually(b.T, "the documents are indexed", func() bool {
		return b.Do("GET", b.path+"/documents?status=processing", nil).Want(200).Data("pagination.total") == 0.0
	})
}

func (b kb) search(query string) *chattest.Response { return b.Do("POST", b.path+"/retrieve", query) }

// finds checks the names of the documents whose chunks a search returns.
func (b kb) finds(query string, want ...string) {
	b.T.Helper()
	var got []string
	r := b.search(query).Want(200)
	for _, result := range r.Data("results").([]any) {
		got = append(got, chattest.Dig(result, "document_name").(string))
	}
	if !slices.Equal(got, want) {
		b.T.Errorf("%s found %q, want %q: %v", query, got, want, r)
	}
}

func kbModel(admin chattest.Client, server *openaitest.Server, name, typ string) (path string) {
	path, _ = modelsAdd(admin, "custom", chattest.Object{"base_url": server.URL}, fmt.Sprintf(`{"model_id":%q,"type":%q}`, name, typ))
	return path
}

func kbSays(r *chattest.Response, t testing.TB, words string) {
	t.Helper()
	if !bytes.Contains(r.Body, []byte(words)) {
		t.Errorf("got %v, want it to say %q", r, words)
	}
}

func TestKnowledgeBases(t *testing.T) {
	servertest.OnOneNodeAndAcross(t, nil, func(t *testing.T, a, b *servertest.Node) {
		for name, check := range map[string]func(*testing.T, chattest.Client, *servertest.Node){
			"the guide": kbCheckGuide, "keywords and filters": kbCheckKeywords, "refusals": kbCheckRefusals,
			"reindexing": kbCheckReindexing, "models": kbCheckModels, "citations": kbCheckCitations,
		} {
			t.Run(name, func(t *testing.T) {
				admin := a.Admin("default")
				admin.T = t
				check(t, admin, b)
			})
		}
	})
}

func kbCheckGuide(t *testing.T, admin chattest.Client, other *servertest.Node) {
	const (
		spec = `{"name":"产品文档","description":"LightBot 产品使用文档","embedding_model":"text-embedding-3-small",
			"chunk_config":{"strategy":"recursive","chunk_size":512,"chunk_overlap":50}}`
		question = `{"query":"如何创建 Agent？","top_k":5,"score_threshold":0.7,"search_type":"hybrid","filters":{"file_type":["pdf","md"]}}`
	)
	base := kbCreate(admin, spec)
	base.Do("GET", base.path, nil).WantData(spec).WantData(`{"document_count":0,"chunk_count":0,"status":"active","search_types":["keyword"]}`)
	socket := admin.At(other.URL).Dial("")
	id := base.upload(`C:\docs\用户指南.MD`, kbGuide, "metadata", `{"team":"docs"}`).Want(202).
		WantData(fmt.Sprintf(`{"filename":"用户指南.MD","file_type":"md","file_size":%d,"status":"processing","chunk_count":0}`, len(kbGuide))).ID()
	for {
		if progress := socket.Until("document.progress"); progress.Text("id") == id && progress.Text("status") != "processing" {
			chattest.WantJSON(t, progress.Data, `{"knowledge_base_id":"`+base.id+`","status":"completed","progress":100,"chunk_count":2,"error":null}`)
			break
		}
	}
	base.add("pets.txt", kbPets)
	base = base.at(other)
	base.Do("GET", base.path, nil).WantData(`{"document_count":2,"chunk_count":3}`)
	base.Do("GET", "/api/v1/documents?file_type=md&status=completed&filename_like=用户", nil).WantData(`{"items":[{"id":"` + id + `"}]}`)

	// The model does not exist yet.
	kbSays(base.search(question).WantError(400, 10000), t, "text-embedding-3-small")
	kbSays(base.search(`{"query":"价格"}`).WantData(`{"search_type":"keyword","total":1}`), t, "only keyword search works")

	modelPath := kbModel(admin, modelsScripted(t, modelsHello), "text-embedding-3-small", "embedding")
	chattest.Eventually(t, "the documents have vectors", func() bool { return base.search(question).Status != 409 })
	for _, mode := range []string{"hybrid", "keyword", "vector"} {
		base.search(strings.Replace(question, "hybrid", mode, 1)).WantData(`{"total":1,"notice":null,"search_type":"` + mode + `","results":[
			{"document_id":"` + id + `","document_name":"用户指南.MD","metadata":{"page":null,"section":"Agent 管理","team":"docs"}}]}`)
	}
	base.search(`{"query":"价格"}`).WantData(`{"search_type":"hybrid"}`)

	base.Do("PATCH", base.path, `{"description":"改了"}`).WantData(`{"description":"改了","search_types":["keyword","vector","hybrid"]}`)
	base.Do("DELETE", modelPath, nil).WantError(409, 10005)
	base.Do("DELETE", base.path, nil).Want(204)
	base.search(question).WantError(404, 50001)
	base.Do("GET", "/api/v1/documents/"+id, nil).WantError(404, 50005)
}

func kbCheckKeywords(_ *testing.T, admin chattest.Client, other *servertest.Node) {
	base := kbCreate(admin, `{"name":"keywords"}`)
	reader := base.at(other)
	reader.finds(`{"query":"猫"}`)
	base.add("guide.md", kbGuide, "metadata", `{"year":2026,"tags":["a","b"],"id":12345678901234567891}`)
	pets := base.add("pets.txt", kbPets)
	for query, want := range map[string]string{"猫": "pets.txt", "猫吃什么？": "pets.txt", "wi-fi": "pets.txt", "价格": "guide.md", "REFUND": "guide.md", "ａｇｅｎｔ": "guide.md"} {
		reader.finds(`{"query":"`+query+`"}`, want)
	}
	reader.finds(`{"query":"格子"}`)
	reader.finds(`{"query":"?!"}`)

	const both = `{"query":"猫喜欢吃鱼 refund","top_k":1,"filters":%s}`
	reader.finds(fmt.Sprintf(both, `{}`), "pets.txt")
	for _, filter := range []string{`{"file_type":"MD"}`, `{"year":"2026"}`, `{"tags":["b","c"],"filename":"guide.md"}`, `{"id":12345678901234567891}`} {
		reader.finds(fmt.Sprintf(both, filter), "guide.md")
	}
	reader.finds(fmt.Sprintf(both, `{"id":12345678901234567892}`))

	// A score depends on what the base holds, not on what this node once loaded.
	before := reader.search(`{"query":"价格 冰箱"}`).Data("results.0.score")
	extra := base.add("extra.txt", "价格很低。")
	reader.finds(`{"query":"很低"}`, "extra.txt")
	base.Do("DELETE", extra, nil).Want(204)
	reader.search(`{"query":"价格 冰箱"}`).WantData(fmt.Sprintf(`{"results":[{"score":%v},{}]}`, before))
	base.Do("DELETE", pets, nil).Want(204)
	reader.finds(`{"query":"猫"}`)
}

func kbCheckRefusals(t *testing.T, admin chattest.Client, other *servertest.Node) {
	base := kbCreate(admin, `{"name":"refusals"}`)
	base.Do("GET", base.path, nil).WantData(`{"chunk_config":{"strategy":"recursive","chunk_size":512,"chunk_overlap":50}}`)
	admin.Do("POST", kbBases, `{"name":" refusals "}`).WantError(409, 50002)
	admin.Do("POST", kbBases, `{"name":"x","chunk_config":{"chunk_size":100,"chunk_overlap":51}}`).WantError(400, 10000)
	admin.Do("POST", kbBases, `{"name":"x","embedding_model":"model_gone"}`).WantError(404, 60002)
	admin.Do("POST", kbBases, `{"name":"x","rerank_model":"gone"}`).WantError(404, 60002)
	base.upload("old.doc", "text").WantError(400, 50003)
	base.upload("big.txt", strings.Repeat("x", 51<<20)).WantError(413, 50004)
	base.upload("a.txt", "text", "metadata", "[]").WantError(400, 10000)
	base.upload("a.txt", "text", "file", "another").WantError(400, 10000)
	base.Do("POST", base.path+"/documents", `{}`).WantError(400, 10000)
	base.Do("GET", base.path, nil).WantData(`{"document_count":0}`)
	for _, query := range []string{`{"query":" "}`, `{"query":"a","top_k":101}`, `{"query":"a","search_type":"vector"}`, `{"query":"a","filters":{"file_type":[]}}`} {
		base.search(query).WantError(400, 10000)
	}

	id := base.upload("empty.txt", "").Want(202).ID()
	base.settle()
	base.Do("GET", base.path+"/documents/"+id, nil).WantData(`{"status":"failed","chunk_count":0,"error":{"code":50007,"message":"the file is empty"}}`)
	base.Do("GET", kbCreate(admin, `{"name":"beside"}`).path+"/documents/"+id, nil).WantError(404, 50005)

	stranger := kb{other.Admin("elsewhere"), base.id, base.path}
	stranger.T = t
	stranger.search(`{"query":"a"}`).WantError(404, 50001)
	stranger.upload("a.txt", "text").WantError(404, 50001)
	stranger.Do("POST", "/api/v1/documents/"+id+"/actions/reindex", nil).WantError(404, 50005)
	stranger.Do("GET", "/api/v1/documents", nil).WantData(`{"items":[]}`)
	other.User("someone").Do("POST", base.path+"/retrieve", `{"query":"a"}`).WantError(403, 10002)
}

// kbHold keeps the model from embedding documents until release is called. It signals each request that it holds.
func kbHold(server *openaitest.Server) (arrived <-chan struct{}, release func()) {
	gate, signal := make(chan struct{}), make(chan struct{}, 100)
	server.OnLookup(func(l openaitest.Lookup) openaitest.Reply {
		if len(l.Input) == 1 {
			return nil
		}
		signal <- struct{}{}
		return openaitest.Reply{openaitest.Wait(gate)}
	})
	return signal, func() {
		server.OnLookup(nil)
		close(gate)
	}
}

func kbAwait(t *testing.T, arrived <-chan struct{}) {
	t.Helper()
	chattest.Eventually(t, "the model is asked", func() bool { return len(arrived) > 0 })
}

func kbCheckReindexing(t *testing.T, admin chattest.Client, other *servertest.Node) {
	server := modelsScripted(t, modelsHello)
	kbModel(admin, server, "first", "embedding")
	kbModel(admin, server, "second", "embedding")
	base := kbCreate(admin, `{"name":"reindexing","embedding_model":"first"}`)
	reader, document := base.at(other), base.add("guide.md", kbGuide)
	const query = `{"query":"价格","top_k":1,"search_type":"hybrid"}`
	old := reader.search(query).Want(200).Data("results.0.chunk_id").(string)

	arrived, release := kbHold(server)
	base.Do("POST", document+"/actions/reindex", nil).Want(202).WantData(`{"status":"processing"}`)
	kbAwait(t, arrived)
	reader.Do("POST", document+"/actions/reindex", nil).WantError(409, 50006)
	reader.search(query).WantData(`{"results":[{"chunk_id":"` + old + `"}]}`)

	// The base changes under the job.
	reader.Do("PATCH", base.path, `{"embedding_model":"second","chunk_config":{"chunk_size":50,"chunk_overlap":0}}`).Want(200)
	reader.search(query).WantError(409, 50006)
	reader.search(`{"query":"价格"}`).WantData(`{"search_type":"keyword","total":1}`)
	release()
	chattest.Eventually(t, "the new settings hold", func() bool { return reader.Do("GET", base.path, nil).Data("chunk_count") == 3.0 })
	if now := reader.search(query).Want(200).Data("results.0.chunk_id"); now == old {
		t.Errorf("still found %v", now)
	}

	arrived, release = kbHold(server)
	id := base.upload("late.md", strings.ReplaceAll(kbGuide, "价格", "费用")).Want(202).ID()
	kbAwait(t, arrived)
	reader.Do("DELETE", base.path+"/documents/"+id, nil).Want(204)
	release()
	base.add("pets.txt", kbPets)
	reader.finds(`{"query":"费用","search_type":"keyword"}`)
	reader.Do("GET", base.path, nil).WantData(`{"document_count":2,"chunk_count":4}`)
}

func kbCheckModels(t *testing.T, admin chattest.Client, other *servertest.Node) {
	server := modelsScripted(t, modelsHello)
	answer := func(status int, body string) {
		server.OnLookup(func(openaitest.Lookup) openaitest.Reply { return openaitest.Reply{openaitest.Respond(status, body)} })
	}
	kbModel(admin, server, "embedder", "embedding")
	kbModel(admin, server, "reranker", "rerank")
	base := kbCreate(admin, `{"name":"models","embedding_model":"embedder"}`)
	document := base.add("pets.txt", kbPets)
	base.add("guide.md", kbGuide)

	for body, words := range map[string]string{
		`{"data":[]}`: "embedding failed", `{"data":[{"embedding":[0,0]}]}`: "all zeros", `{"data":[{"embedding":[1,2]}]}`: "2 dimensions, and earlier 256",
	} {
		answer(200, body)
		kbSays(base.search(`{"query":"猫","search_type":"vector"}`).WantError(500, 50008), t, words)
		kbSays(base.search(`{"query":"猫"}`).WantData(`{"search_type":"keyword","total":1}`), t, words)
		base.Do("POST", document+"/actions/reindex", nil).Want(202)
		base.settle()
		kbSays(base.Do("GET", document, nil).WantData(`{"status":"failed","chunk_count":1,"error":{"code":50008}}`), t, words)
	}

	// A failure that passes is retried.
	server.OnLookup(func(openaitest.Lookup) openaitest.Reply {
		server.OnLookup(nil)
		return openaitest.Reply{openaitest.Fail(503, "busy")}
	})
	base.Do("POST", base.path+"/actions/reindex", nil).Want(202)
	base.settle()
	base.Do("GET", base.path+"/documents?status=completed", nil).WantData(`{"pagination":{"total":2}}`)
	base.at(other).finds(`{"query":"猫吃鱼","search_type":"vector","top_k":1,"filters":{"file_type":"md"}}`, "guide.md")

	base.Do("PATCH", base.path, `{"rerank_model":"reranker"}`).Want(200)
	answer(200, `{"results":[{"index":1,"relevance_score":3},{"index":0,"relevance_score":-2}]}`)
	base.search(`{"query":"猫喜欢吃鱼 refund","search_type":"keyword","top_k":1}`).WantData(`{"results":[{"document_name":"guide.md","score":0.9526}]}`)
}

func kbCheckCitations(t *testing.T, admin chattest.Client, other *servertest.Node) {
	guide, pets := kbCreate(admin, `{"name":"cited guide"}`), kbCreate(admin, `{"name":"cited pets"}`)
	guide.add("guide.md", kbGuide)
	pets.add("pets.txt", kbPets)
	builtin := admin.Do("POST", "/api/v1/tools", `{"name":"pets","type":"builtin","config":{"builtin":"knowledge_search","knowledge_ids":["`+pets.id+`"]}}`).Want(201).ID()
	admin.Do("POST", "/api/v1/tools/"+builtin+"/actions/test", `{"arguments":{"query":"猫"}}`).WantData(`{"output":{"sources":[{"n":1,"document":"pets.txt"}]}}`)

	server := openaitest.NewServer(
		openaitest.Reply{openaitest.ToolCall("a", "knowledge_search", `{"query":"价格"}`)},
		openaitest.Reply{openaitest.ToolCall("b", "pets", `{"query":"猫"}`)},
		openaitest.Reply{openaitest.ToolCall("c", "knowledge_search", `{"query":"refund"}`)},
		openaitest.Reply{openaitest.Text("九十九元 [1]。")},
	)
	t.Cleanup(server.Close)
	_, model := modelsAdd(admin, "custom", chattest.Object{"base_url": server.URL}, `{"model_id":"chat"}`)
	agent := admin.Do("POST", "/api/v1/agents", chattest.Object{
		"name": "citing", "system_prompt": "Help.", "model_id": model, "knowledge_ids": []string{guide.id}, "tool_ids": []string{builtin},
	}).Want(201).ID()
	kbSays(admin.At(other.URL).Do("POST", "/api/v1/agents/"+agent+"/chat", `{"message":"多少钱？"}`).Want(200), t, "knowledge_search")
	told := slices.DeleteFunc(server.Requests()[3].Messages, func(m openaitest.Message) bool { return m.Role != "tool" })
	for i, want := range []string{`{"sources":[{"n":1,"document":"guide.md","section":"计费"`, `{"sources":[{"n":2,"document":"pets.txt"`, `{"sources":[{"n":1,`} {
		if !strings.HasPrefix(told[i].Content, want) {
			t.Errorf("search %d gave %s, want %s…", i, told[i].Content, want)
		}
	}
	admin.Do("DELETE", guide.path, nil).WantError(409, 10005)
}

func TestKnowledgeTenantsTakeTurns(t *testing.T) {
	servertest.OnOneNodeAndAcross(t, nil, func(t *testing.T, a, _ *servertest.Node) {
		server := modelsScripted(t, modelsHello)
		kbModel(a.Admin("default"), server, "slow", "embedding")
		busy, other := kbCreate(a.Admin("default"), `{"name":"busy","embedding_model":"slow"}`), kbCreate(a.Admin("elsewhere"), `{"name":"other"}`)
		passes := make(chan struct{})
		defer close(passes)
		server.OnLookup(func(openaitest.Lookup) openaitest.Reply { return openaitest.Reply{openaitest.Wait(passes)} })
		for range 8 {
			busy.upload("one of many.txt", kbPets).Want(202)
		}
		path := other.path + "/documents/" + other.upload("only.txt", kbPets).Want(202).ID()
		chattest.Eventually(t, "one of the many is through", func() bool {
			select {
			case passes <- struct{}{}:
				return true
			default:
				return false
			}
		})
		chattest.Eventually(t, "the other tenant has had its turn", func() bool { return other.Do("GET", path, nil).Data("status") == "completed" })
	}, "LARKPAL_INDEX_CONCURRENCY", "1", "LARKPAL_RATE_LIMITS", "off")
}
