package larkpal_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
	"github.com/larkpal/larkpal/hub/run"
)

// reportKit answers with the kit that it was given.
func reportKit(_ context.Context, req run.Request, out run.Output) (run.Result, error) {
	kit, err := json.Marshal(req.Kit)
	out.Text(string(kit))
	return run.Result{}, err
}

func kitAnswer(c chattest.Client, scenario string) chattest.Message {
	c.T.Helper()
	body := object{"prompt": "kit", "options": object{"scenario": scenario}}
	return c.Answers(c.Do("POST", "/api/chat/stream", body).Want(http.StatusOK).Header.Get("X-Session-Id"))[0]
}

func kitOf(c chattest.Client, scenario string) (kit run.Kit) {
	c.T.Helper()
	answer := kitAnswer(c, scenario)
	if err := json.Unmarshal([]byte(answer.Content), &kit); err != nil {
		c.T.Fatalf("no kit: %v", answer.Error)
	}
	return kit
}

func wantKit(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func wantMention(t *testing.T, text any, want string) {
	t.Helper()
	if got := fmt.Sprint(text); !strings.Contains(got, want) {
		t.Errorf("got %.1000q, want it to mention %q", got, want)
	}
}

func wantNoMention(t *testing.T, text any, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if got := fmt.Sprint(text); strings.Contains(got, secret) {
			t.Errorf("%q is in %.1000q", secret, got)
		}
	}
}

// plant writes files, which are pairs of path and text, and returns their folder.
func plant(t *testing.T, dir string, files ...string) string {
	t.Helper()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(files[i+1]), 0o600))
	}
	return dir
}

var (
	gbk          = simplifiedchinese.GBK
	notepadUTF16 = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
)

// savedAs returns text as an editor on Windows would save it.
func savedAs(t *testing.T, charset encoding.Encoding, text string) string {
	t.Helper()
	saved, err := charset.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	must(t, err)
	return saved
}

func kitStartFailure(t *testing.T, variables ...string) error {
	t.Helper()
	vars := map[string]string{"HOME": t.TempDir()}
	for i := 0; i < len(variables); i += 2 {
		vars[variables[i]] = variables[i+1]
	}
	cfg, err := larkpal.LoadConfig(vars)
	must(t, err)
	if _, err = larkpal.New(t.Context(), cfg); err == nil {
		t.Fatalf("the server started with %q", variables)
	}
	return err
}

const (
	globalMCPFile = ".claude/mcp-servers.json"
	aliceMCPFile  = "tenants/acme/users/user_alice/mcp-servers.json"
)

func mcpFile(servers string) string { return "{\"mcpServers\": {\n" + servers + "\n}}" }

func TestKitMergesMCPServers(t *testing.T) {
	t.Parallel()
	plugin := plant(t, t.TempDir(), "larkpal-plugin.json", mcpFile(`
		"a": {"command": "${pluginDir}/serve", "args": ["${pluginDir}/data"]}, "b": {"command": "plugin"}, "c": {"command": "plugin"}`))
	n := start(t, reportKit, "LARKPAL_PLUGINS", plugin)
	global := mcpFile(`"b": {"url": "http://127.0.0.1/mcp/sse?k=1", "timeout": 5}, "c": {"command": "global"}, "d": {"url": "http://127.0.0.1/mcp"}`)
	want := map[string]run.MCPServer{
		"a": {Type: "stdio", Command: plugin + "/serve", Args: []string{plugin + "/data"}},
		"b": {Type: "sse", URL: "http://127.0.0.1/mcp/sse?k=1"},
		"c": {Type: "stdio", Command: "global"},
		"d": {Type: "http", URL: "http://127.0.0.1/mcp"},
	}
	plant(t, n.Config.Home, globalMCPFile, global)
	wantKit(t, "without a file of one's own", kitOf(n.User("bob"), "").MCPServers, want)

	delete(want, "d")
	want["c"] = run.MCPServer{Type: "stdio", Command: "mine", Env: map[string]string{"TEAM": "研发部"}}
	for _, charset := range []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, notepadUTF16, gbk} {
		plant(t, n.Config.Workspace, aliceMCPFile, savedAs(t, charset, mcpFile(`"c": {"command": "mine", "env": {"TEAM": "研发部"}}, "d": {"disabled": true}`)))
		wantKit(t, fmt.Sprint("with one in ", charset), kitOf(n.User("alice"), "").MCPServers, want)
	}
}

func TestKitKeepsAUsersFileToThatUser(t *testing.T) {
	t.Parallel()
	mine := mcpFile(`"private": {"command": "mine"}`)
	n := start(t, reportKit)
	plant(t, n.Config.Workspace, "users/u1/mcp-servers.json", mine, "tenants/acme/users/u2/mcp-servers.json", mine,
		"users/mcp-servers.json", mine, "mcp-servers.json", mine)
	servers := func(n *node, tenant, userID string) int {
		c := n.Anonymous()
		c.Token = c.Do("POST", "/api/chat/auth", object{"tenantKey": tenant, "openId": "o", "userId": userID}, "X-Internal-Secret", secret).Text("token")
		return len(kitOf(c, "").MCPServers)
	}
	equal(t, "the default tenant's", servers(n, "default", "u1"), 1)
	equal(t, "another tenant's own", servers(n, "acme", "u2"), 1)
	for _, id := range [][2]string{
		{"acme", "u1"}, {"default", "u2"}, {"..", "u1"}, {"x/../acme", "u2"}, {"default", ""}, {"default", "."}, {"default", ".."},
		{"default", "x/../u1"}, {"default", "../tenants/acme/users/u2"}, {"default", "mcp-servers.json"},
	} {
		equal(t, fmt.Sprint("the servers of ", id), servers(n, id[0], id[1]), 0)
	}
	wantMention(t, n.Log, "LARKPAL_USERS_TENANTS")

	named := start(t, reportKit, "LARKPAL_USERS_TENANTS", "other, acme")
	plant(t, named.Config.Workspace, "users/u1/mcp-servers.json", mine)
	equal(t, "a named tenant's", servers(named, "acme", "u1"), 1)
}

func TestKitReportsABrokenMCPFile(t *testing.T) {
	t.Parallel()
	n := start(t, reportKit)
	alice := n.User("alice")
	for entry, want := range map[string]string{
		`"好": {"command": hunter2}`:                                            "line 2, column 18: this is not valid JSON",
		`"s": {"command": "hunter2"},`:                                         "line 3, column 1: this is not valid JSON",
		`"s": {"command": "hunter2", "args": "x"}`:                             "line 2, column 39: this value must be a list",
		`"a": {"command": "x"}, "s": {"cmd": "hunter2"}`:                       "line 2, column 24: this server needs either",
		`"s": {"url": "hunter2"}`:                                              "url must be like",
		`"s": {"url": "http://127.0.0.1", "type": "hunter2"}`:                  "http or sse",
		`"s": {"command": "x", "env": {"A_KEY": "${LARKPAL_API_SECRET}"}}`:     "not expanded",
		`"s": {"command": "${credential:c}"}`:                                  "not expanded",
		`"s": {"command": "sh", "args": ["-c", "${credential:c}"]}`:            "not expanded",
		`"s": {"url": "http://127.0.0.1/${credential:c}"}`:                     "not expanded",
		`"s": {"url": "http://${credential:c}/mcp"}`:                           "no placeholder",
		`"s": {"command": "x", "env": {"NODE_OPTIONS": "${credential:c}"}}`:    "could choose",
		`"s": {"command": "x", "env": {"A_KEY": "db://${credential:c}@h"}}`:    "could choose",
		`"s": {"url": "http://[::1]", "headers": {"Host": "${credential:c}"}}`: "could choose",
		`"s": {"url": "http://[::1]", "headers": {"A": "hunter2\r\nB: c"}}`:    "HTTP does not allow",
		strings.Repeat(" ", 1<<20):                                             "larger than",
	} {
		plant(t, n.Config.Workspace, aliceMCPFile, mcpFile(entry))
		failure := kitAnswer(alice, "").Error
		wantMention(t, failure, "your mcp-servers.json is broken")
		wantMention(t, failure, want)
		wantNoMention(t, failure, "hunter2", n.Config.Home)
	}
	wantKit(t, "another user's kit", kitOf(n.User("bob"), ""), run.Kit{})
	wantMention(t, n.Log, filepath.Join(n.Config.Workspace, aliceMCPFile))
	wantNoMention(t, n.Log, "hunter2")

	plant(t, n.Config.Home, globalMCPFile, `{"servers": {}}`)
	wantMention(t, kitAnswer(alice, "").Error, "the global mcp-servers.json is broken: line 1, column 1")
}

var needsCredentials = mcpFile(`
	"wiki": {"url": "http://127.0.0.1/mcp", "headers": {"Authorization": "Bearer ${credential:wiki}"}},
	"git": {"command": "git-mcp", "env": {"GIT_TOKEN": "${credential:git}"}}`)

func TestKitCredentials(t *testing.T) {
	onOneNodeAndAcross(t, reportKit, func(t *testing.T, a, b *node) {
		const route = "/api/chat/credentials"
		plant(t, b.Config.Home, globalMCPFile, needsCredentials)
		alice := a.User("alice")
		set := func(name, value string) *chattest.Response {
			return alice.Do("PUT", route+"/"+name, object{"value": value})
		}
		a.Anonymous().Do("GET", route, nil, "X-Internal-Secret", secret).WantError(http.StatusUnauthorized, 10001)

		set("wiki", "old").Want(http.StatusNoContent)
		set("wiki", " hunter2$1\"\n").Want(http.StatusNoContent)
		wantKit(t, "with one of two", kitOf(alice.At(b.URL), "").MCPServers, map[string]run.MCPServer{
			"wiki": {Type: "http", URL: "http://127.0.0.1/mcp", Headers: map[string]string{"Authorization": `Bearer hunter2$1"`}},
		})
		wantMention(t, b.Log, "server=git credentials=[git]")
		for _, other := range []chattest.Client{b.User("bob"), chattest.SignIn(t, b.URL, secret, "other", "alice")} {
			equal(t, "another's servers", len(kitOf(other, "").MCPServers), 0)
			equal(t, "another's list", string(other.Do("GET", route, nil).Body), `{"credentials":[]}`+"\n")
			other.Do("DELETE", route+"/wiki", nil).WantError(http.StatusNotFound, 10003)
		}

		for _, value := range []string{"", "a\r\nX-Admin: 1", "a\x00b", "${HOME}", "${credential:wiki}"} {
			set("bad", value).WantError(http.StatusBadRequest, 10000)
		}
		set("bad", strings.Repeat("x", 8<<10+1)).WantError(http.StatusRequestEntityTooLarge, 10000)
		set("a%00b", "x").WantError(http.StatusBadRequest, 10000)
		set("git", "令牌").Want(http.StatusNoContent)
		equal(t, "the list", string(alice.Do("GET", route, nil).Body), `{"credentials":[{"name":"git"},{"name":"wiki"}]}`+"\n")
		equal(t, "in the environment", kitOf(alice.At(b.URL), "").MCPServers["git"].Env["GIT_TOKEN"], "令牌")
		alice.Do("DELETE", route+"/wiki", nil).Want(http.StatusNoContent)
		equal(t, "servers after a delete", len(kitOf(alice.At(b.URL), "").MCPServers), 1)

		for i := range 63 {
			set(fmt.Sprint("c", i), "x").Want(http.StatusNoContent)
		}
		wantMention(t, set("more", "x").WantError(http.StatusBadRequest, 10000), "at most 64")
		set("git", "replaced at the limit").Want(http.StatusNoContent)
		wantNoMention(t, a.Log.String()+b.Log.String(), "hunter2")
	})
}

func TestKitAfterTheEncryptionKeyChanges(t *testing.T) {
	t.Parallel()
	n := start(t, reportKit)
	plant(t, n.Config.Home, globalMCPFile, needsCredentials)
	n.User("alice").Do("PUT", "/api/chat/credentials/git", object{"value": "hunter2"}).Want(http.StatusNoContent)
	n.Stop()

	n.Config.EncryptionKey = servertest.EncryptionKey
	alice := serve(t, n.Config).User("alice")
	wantMention(t, kitAnswer(alice, "").Error, "credential git cannot be decrypted, as happens when LARKPAL_ENCRYPTION_KEY changes")
	alice.Do("PUT", "/api/chat/credentials/git", object{"value": "again"}).Want(http.StatusNoContent)
	equal(t, "once it is set again", kitOf(alice, "").MCPServers["git"].Env["GIT_TOKEN"], "again")
}

func TestKitFromAPlugin(t *testing.T) {
	t.Parallel()
	plugin := plant(t, t.TempDir(), "skills/report/SKILL.md", reportSkill, "larkpal-plugin.json", savedAs(t, notepadUTF16,
		`{"name": "office", "skills": ["skills/report"], "scenarios": {"客服": {"systemPrompt": "你好", "maxTurns": 2}}}`))
	n := start(t, reportKit, "LARKPAL_PLUGINS", plugin+", "+plant(t, t.TempDir(), "larkpal-plugin.json", "{}"))
	alice := n.User("alice")
	kit := kitOf(alice, "客服")
	equal(t, "its scenario", fmt.Sprint(kit.SystemPrompt, kit.MaxTurns), "你好2")
	plant(t, plugin, "skills/report/SKILL.md", "edited while serving")
	wantKit(t, "the next kit", kitOf(alice, "客服"), kit)
	equal(t, "its skill", skillText(t, kit.Skills[0], "SKILL.md"), reportSkill)

	manageSkills(n, "POST", "", object{"name": "report", "description": "Stored", "content": "x"}).Want(http.StatusCreated)
	equal(t, "a stored skill of that name", kitOf(alice, "").Skills[0].Description, "Stored")
}

func TestKitRefusesABrokenPlugin(t *testing.T) {
	t.Parallel()
	first := plant(t, t.TempDir(), "larkpal-plugin.json", mcpFile(`"taken": {"command": "x"}`))
	for manifest, want := range map[string]string{
		"{\n  \"name\": }":                           "line 2, column 11",
		"{\n  \"skill\": []}":                        "line 2, column 3: there is no such field",
		`{"skills": ["../x"]}`:                       "not a folder inside the plugin",
		`{"skills": ["bare"]}`:                       "bare: SKILL.md must begin with a name",
		`{"scenarios": {"s": {"tools": ["a["]}}}`:    "line 1, column 16: each tool",
		mcpFile(`"taken": {"command": "elsewhere"}`): `line 2, column 1: the MCP server "taken" is also in ` + first,
	} {
		dir := plant(t, filepath.Join(t.TempDir(), "office"), "larkpal-plugin.json", manifest, "bare/SKILL.md", "no front matter")
		err := kitStartFailure(t, "LARKPAL_PLUGINS", first+":"+dir)
		wantMention(t, err, "plugin office: "+filepath.Join(dir, "larkpal-plugin.json"))
		wantMention(t, err, want)
	}
	wantMention(t, kitStartFailure(t, "LARKPAL_PLUGINS", t.TempDir()), "larkpal-plugin.json: no such file")
}
