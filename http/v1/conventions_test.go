package v1_test

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
)

const conventionsPath = "/api/v1/model-providers"

// conventions checks, with an admin of a tenant of its own, what all resources share.
type conventions struct {
	*testing.T
	a, b  *servertest.Node
	admin chattest.Client
}

func TestConventions(t *testing.T) {
	servertest.OnOneNodeAndAcross(t, accessScript, func(t *testing.T, a, b *servertest.Node) {
		for name, check := range map[string]func(conventions){
			"envelope": conventions.envelope, "fields": conventions.fields, "lists": conventions.lists, "changes": conventions.changes,
			"refusals": conventions.refusals, "languages": conventions.languages, "one name": conventions.oneName,
			"in use": conventions.inUse, "secrets": conventions.secrets, "fresh": conventions.fresh,
		} {
			t.Run(name, func(t *testing.T) {
				admin := a.Admin(name)
				admin.T = t
				check(conventions{t, a, b, admin})
			})
		}
	})
}

func (c conventions) create(name string) *chattest.Response {
	c.Helper()
	return c.admin.Do("POST", conventionsPath, chattest.Object{"name": name, "type": "openai", "config": chattest.Object{"api_key": "sk-hush-hush"}})
}

// database opens the nodes' own.
func (c conventions) database() *sql.DB {
	driver, source := "pgx", c.a.Config.DatabaseURL
	if source == "" {
		driver, source = "sqlite", filepath.Join(c.a.Config.Workspace, "larkpal.db")+"?_pragma=busy_timeout(10000)"
	}
	db, err := sql.Open(driver, source)
	if err != nil {
		c.Fatal(err)
	}
	c.Cleanup(func() { db.Close() })
	return db
}

func (c conventions) match(what string, got any, pattern string) {
	c.Helper()
	if !regexp.MustCompile(pattern).MatchString(fmt.Sprint(got)) {
		c.Errorf("%s is %v, want %s", what, got, pattern)
	}
}

func (c conventions) envelope() {
	chattest.WantJSON(c, c.admin.Do("GET", conventionsPath, nil).JSON,
		`{"code": 0, "message": "success", "data": {"items": [], "pagination": {"page": 1, "page_size": 20, "total": 0, "total_pages": 0}}}`)
	created := c.create(" 供应商 ").Want(http.StatusCreated)
	chattest.WantJSON(c, created.JSON, `{"code": 0, "message": "success", "data": {"name": "供应商", "status": "active"}}`)
	c.match("the id", created.ID(), `^provider_[a-z0-9]{16}$`)
	c.match("the time", created.Data("created_at"), `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$`)
	c.match("the type", created.Header.Get("Content-Type"), `^application/json`)
	c.match("a new request id", created.Header.Get("X-Request-Id"), `^req_\w{16}$`)

	one := conventionsPath + "/" + created.ID()
	if read := c.admin.At(c.b.URL).Do("GET", one, nil); !bytes.Equal(read.Body, created.Body) {
		c.Errorf("read %v, created %v", read, created)
	}
	c.match("a deletion's body", string(c.admin.At(c.b.URL).Do("DELETE", one, nil).Want(http.StatusNoContent).Body), `^$`)
	gone := c.admin.Do("GET", one, nil, "X-Request-Id", "req_mine").WantError(http.StatusNotFound, 60001)
	chattest.WantJSON(c, gone.JSON, `{"errors": [], "request_id": "req_mine"}`)
	c.match("the request id", gone.Header.Get("X-Request-Id"), `^req_mine$`)
	c.match("the documentation", gone.JSON["documentation_url"], `^https://.*#errors$`)
}

func (c conventions) fields() {
	for body, want := range map[string]string{
		`{"type": "openai"}`:                                        `[{"field": "name", "rejected_value": null}]`,
		`{"name": null, "type": "openai"}`:                          `[{"field": "name"}]`,
		`{"name": " ", "type": "ollama"}`:                           `[{"field": "name"}]`,
		`{"name": "a\u0000b", "type": "ollama"}`:                    `[{"field": "name"}]`,
		`{"name": "x", "type": "other"}`:                            `[{"field": "type", "rejected_value": "other"}]`,
		`{"name": "x", "type": "ollama", "title": 1}`:               `[{"field": "title"}]`,
		`{"name": "x", "type": "ollama", "config": {"api_key": 5}}`: `[{"field": "config.api_key"}]`,
		`{}`:                   `[{"field": "name"}, {"field": "type"}]`,
		`[]`:                   `[]`,
		`{"name": `:            `[]`,
		"{\"name\": \"\xff\"}": `[]`,
	} {
		chattest.WantJSON(c, c.admin.Do("POST", conventionsPath, body).WantError(http.StatusBadRequest, 10000).JSON["errors"], want)
	}
}

func (c conventions) lists() {
	var times []string
	for _, name := range []string{"b_1", "a%2", "cx1", `d\`, "客服"} {
		times = append(times, c.create(name).Want(http.StatusCreated).Data("created_at").(string))
	}
	for query, want := range map[string]string{
		"status=":        `客服 d\ cx1 a%2 b_1`,
		"sort_order=asc": `b_1 a%2 cx1 d\ 客服`,
		"sort_by=name&sort_order=ASC&type=openai": `a%2 b_1 cx1 d\ 客服`,
		"type=ollama":                       ``,
		"name=cx1":                          `cx1`,
		"name=cx":                           ``,
		"name_like=_1":                      `b_1`,
		"name_like=%25":                     `a%2`,
		"name_like=%5C":                     `d\`,
		"name_like=CX":                      `cx1`,
		"name_like=" + url.QueryEscape("服"): `客服`,
		"name_like=" + url.QueryEscape("' OR 1=1"): ``,
		"name_like=1&created_at_lte=" + times[2]:   `cx1 b_1`,
		"name=客服&created_at_gte=" + times[4]:       `客服`,
		"created_at_gte=2099-01-01T00:00:00+08:00": ``,
		"name=cx1&created_at_lte=" + times[2][:10]: `cx1`,
	} {
		wantInOrder(c, query, pagedField(c.admin, conventionsPath+"?"+query, 2, "name"), strings.Fields(want)...)
	}
	for _, query := range []string{
		"page=0", "page=x", "page_size=101", "sort_by=config", "sort_order=up", "colour=red", "type=other", "type_like=o",
		"created_at_gte=yesterday", "name=a&name=b", "name_like=%00",
	} {
		field, _, _ := strings.Cut(query, "=")
		chattest.WantJSON(c, c.admin.Do("GET", conventionsPath+"?"+query, nil).WantError(http.StatusBadRequest, 10000).JSON["errors"], `[{"field": "`+field+`"}]`)
	}
}

func (c conventions) changes() {
	created := c.admin.Do("POST", "/api/v1/tools", `{"name": "sum", "description": "adds", "type": "code",
		"config": {"code": "function main() {}", "timeout_ms": 1234, "requires_approval": true}}`).Want(http.StatusCreated)
	one, other := "/api/v1/tools/"+created.ID(), c.admin.At(c.b.URL)
	other.Do("PATCH", one, `{"config": {"timeout_ms": 99}}`).WantData(`{"description": "adds", "config": {"timeout_ms": 99, "requires_approval": true}}`)
	c.admin.Do("GET", one, nil).WantData(`{"config": {"timeout_ms": 99}}`)
	reset := c.admin.Do("PATCH", one, `{"description": null, "config": {"requires_approval": null}}`).WantData(`{"description": "", "config": {"timeout_ms": 99}}`)
	c.match("a field that was reset", reset.Data("config.requires_approval"), `^<nil>$`)
	c.admin.Do("PATCH", one, `{"name": null, "description": "lost"}`).WantError(http.StatusBadRequest, 10000)

	read := other.Do("GET", one, nil).WantData(`{"name": "sum", "description": ""}`).Data("").(chattest.Object)
	read["description"], read["id"] = "sent back", "tool_other"
	c.admin.Do("PUT", one, read).WantData(`{"id": "` + created.ID() + `", "description": "sent back", "created_at": "` + created.Data("created_at").(string) + `"}`)
	replaced := c.admin.Do("PUT", one, `{"name": "total", "type": "code", "config": {"code": "function main() {}"}}`).WantData(`{"name": "total", "description": ""}`)
	if replaced.Data("config.timeout_ms") == 99.0 {
		c.Errorf("PUT kept a field: %v", replaced)
	}
	c.admin.Do("PUT", one, `{"name": "total"}`).WantError(http.StatusBadRequest, 10000)
}

// fresh has one node change what the other is being asked for all the time.
func (c conventions) fresh() {
	one, reader := conventionsPath+"/"+c.create("0").ID(), c.admin.At(c.b.URL)
	ctx, stop := context.WithCancel(c.Context())
	var demand sync.WaitGroup
	defer demand.Wait()
	defer stop()
	demand.Go(func() {
		for ctx.Err() == nil {
			_, _ = reader.Try("GET", one, nil)
		}
	})
	for i := range 20 {
		change := fmt.Sprintf(`{"display_name": "%d"}`, i)
		c.admin.Do("PATCH", one, change).Want(http.StatusOK)
		reader.Do("GET", one, nil).WantData(change)
	}
	c.admin.Do("DELETE", one, nil).Want(http.StatusNoContent)
	reader.Do("GET", one, nil).Want(http.StatusNotFound)
}

func (c conventions) refusals() {
	c.a.Anonymous().Do("GET", conventionsPath, nil).WantError(http.StatusUnauthorized, 10001)
	c.a.User("alice").Do("GET", conventionsPath, nil).WantError(http.StatusForbidden, 10002)
	for _, path := range []string{"/api/v1", "/api/v1/nothing", "/api/v1/Agents", "/api/v1/tools/a/b/c/d"} {
		c.match("the request id", c.admin.Do("GET", path, nil).WantError(http.StatusNotFound, 10003).JSON["request_id"], `^req_`)
	}
	for path, allowed := range map[string]string{conventionsPath: "GET, POST", "/api/v1/me": "GET"} {
		wrong := c.admin.Do("DELETE", path, nil).WantError(http.StatusMethodNotAllowed, 10004)
		c.match("Allow", wrong.Header.Get("Allow"), "^"+allowed+"$")
		c.match("the request id", wrong.JSON["request_id"], `^req_`)
	}
	c.create(strings.Repeat("x", 1<<20)).WantError(http.StatusRequestEntityTooLarge, 10000)

	id := c.create("damaged").ID()
	if _, err := c.database().Exec(`UPDATE resources SET spec = 'hush' WHERE id = $1`, id); err != nil {
		c.Fatal(err)
	}
	failed := c.admin.At(c.b.URL).Do("GET", conventionsPath, nil).WantError(http.StatusInternalServerError, 10007)
	c.match("the message", failed.Text("message"), `^internal error$`)
	c.match("the log", c.b.Log, `request failed.*`+id+`.*`+failed.Text("request_id"))
}

func (c conventions) languages() {
	for header, want := range map[string]string{"": "en", "zh-CN,zh;q=0.9,en;q=0.8": "zh", "zh;q=0.5, en": "en", "fr, zh-TW;q=0.1": "zh", "fr": "en", ";;": "en"} {
		got := c.admin.Do("GET", conventionsPath+"?page=0", nil, "Accept-Language", header)
		message := map[string]string{"en": `^page must be a whole number`, "zh": `^page 必须是 1 到`}[want]
		c.match(header, got.Header.Get("Content-Language"), "^"+want+"$")
		c.match(header, got.Text("message"), message)
		c.match(header, chattest.Dig(got.JSON, "errors.0.message"), message)
	}
	c.match("an unknown route", c.admin.Do("GET", "/api/v1/nothing", nil, "Accept-Language", "zh").Text("message"), `^没有这个接口$`)
}

func (c conventions) oneName() {
	statuses := make([]int, 12)
	var creators sync.WaitGroup
	for i := range statuses {
		creators.Go(func() {
			if got, err := c.admin.At([]string{c.a.URL, c.b.URL}[i%2]).Try("POST", conventionsPath, `{"name": "wanted", "type": "ollama"}`); err == nil {
				statuses[i] = got.Status
			}
		})
	}
	creators.Wait()
	c.match("the statuses", statuses, `^\[(409 )*201( 409)*\]$`)
	c.admin.Do("PATCH", conventionsPath+"/"+c.create("other").ID(), `{"name": " wanted"}`).WantError(http.StatusConflict, 10005)
	c.a.Admin("another tenant").Do("POST", conventionsPath, `{"name": "wanted", "type": "ollama"}`).Want(http.StatusCreated)
}

func (c conventions) inUse() {
	provider := conventionsPath + "/" + c.create("used").ID()
	model := c.admin.Do("POST", provider+"/models", `{"model_id": "m", "type": "chat"}`).ID()
	agent := c.admin.Do("POST", "/api/v1/agents", chattest.Object{"name": "客服助手", "system_prompt": "Help.", "model_id": model}).ID()
	for _, path := range []string{provider, provider + "/models/" + model} {
		c.match("the refusal", c.admin.Do("DELETE", path, nil).WantError(http.StatusConflict, 10005).Text("message"), `客服助手.*`+agent)
	}
	c.admin.Do("DELETE", "/api/v1/agents/"+agent, nil).Want(http.StatusNoContent)
	c.admin.Do("GET", provider+"/models/"+model, nil).Want(http.StatusOK)
	c.admin.Do("DELETE", provider, nil).Want(http.StatusNoContent)
	c.admin.Do("POST", "/api/v1/models/"+model+"/actions/test", nil).WantError(http.StatusNotFound, 60002)
}

func (c conventions) secrets() {
	created := c.create("secretive").WantData(`{"config": {"api_key": "********"}}`)
	one := conventionsPath + "/" + created.ID()
	stored := func() (spec, sealed string) {
		if err := c.database().QueryRow(`SELECT spec, sealed FROM resources WHERE id = $1`, created.ID()).Scan(&spec, &sealed); err != nil {
			c.Fatal(err)
		}
		return spec, sealed
	}
	spec, sealed := stored()
	seen := []any{spec, sealed, c.admin.Do("GET", conventionsPath, nil), c.admin.Do("PUT", one, created.Data("")).Want(http.StatusOK)}
	if _, kept := stored(); kept != sealed {
		c.Error("sending the mask back changed the secret")
	}
	for _, key := range []any{[]string{"sk-hush-hush"}, strings.Repeat("sk-hush-hush", 1000), "sk-hush-hush\nX: y"} {
		seen = append(seen, c.admin.Do("PATCH", one, chattest.Object{"config": chattest.Object{"api_key": key}}).Want(http.StatusBadRequest))
	}
	key, _ := keyHolder(c.a, c.admin.Do("POST", keysPath, `{"name": "hashed"}`))
	var hash string
	if err := c.database().QueryRow(`SELECT hash || hint FROM api_keys WHERE name = 'hashed'`).Scan(&hash); err != nil || strings.Contains(hash, key.Token[6:]) {
		c.Errorf("the key is stored as %q, %v", hash, err)
	}
	for _, text := range append(seen, c.a.Log) {
		if text := fmt.Sprint(text); strings.Contains(text, "hush-hush") || strings.Contains(text, "c2staHVzaC1odXNo") { // also in base64
			c.Errorf("the secret is in %.500s", text)
		}
	}
}

func TestConventionsWhileTheDatabaseIsAway(t *testing.T) {
	t.Parallel()
	cluster := servertest.NewCluster(t)
	key, _ := keyFor(cluster.Node(accessScript), chattest.Object{"role": "admin"})
	cluster.Postgres.Crash()
	key.Do("GET", "/api/v1/me", nil).Want(http.StatusOK)
	key.Do("GET", conventionsPath, nil).WantError(http.StatusServiceUnavailable, 10008)
	key.Token = "lb_sk_" + strings.Repeat("a", 32) // it might be new, so it is not called wrong
	key.Do("GET", "/api/v1/me", nil).WantError(http.StatusServiceUnavailable, 10008)
}
