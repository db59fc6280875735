package larkpal_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/chattest"
)

func TestDefaults(t *testing.T) {
	t.Parallel()
	cfg, err := larkpal.LoadConfig(map[string]string{"HOME": "/home/a", "LARKPAL_GATEWAY_PORT": "", "LARKPAL_GATEWAY_HOST": ""})
	must(t, err)
	equal(t, "address", cfg.Address(), "localhost:3000")
	equal(t, "workspace", cfg.Workspace, "/home/a/.larkpal/workspace")
	equal(t, "flush interval", cfg.FlushInterval, 40*time.Millisecond)
	equal(t, "ping interval", cfg.PingInterval, 30*time.Second)
}

func TestBadSettingIsNamed(t *testing.T) {
	t.Parallel()
	for name, value := range map[string]string{
		"LARKPAL_GATEWAY_PORT":       "99999",
		"LARKPAL_FLUSH_INTERVAL":     "40",
		"LARKPAL_PING_INTERVAL":      "-1s",
		"LARKPAL_LOG_LEVEL":          "loud",
		"LARKPAL_ALLOWED_ORIGINS":    "app.example.com",
		"LARKPAL_PUBLIC_URL":         "chat.example.com",
		"LARKPAL_ENCRYPTION_KEY":     "short",
		"LARKPAL_RUNTIME":            "claude-cod",
		"LARKPAL_AGENT_LLM_BASE_URL": "http://127.0.0.1:1/v1", // without a model
	} {
		cfg, err := larkpal.LoadConfig(map[string]string{"HOME": t.TempDir(), name: value})
		if err == nil {
			_, err = larkpal.New(t.Context(), cfg)
		}
		if err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s=%s: got %v", name, value, err)
		}
	}
}

func TestEnvFileAsPeopleSaveIt(t *testing.T) {
	const text = "# 设置\n\nexport LARKPAL_TEST_A = 1 # one\nLARKPAL_TEST_B=\"two 二\"\nLARKPAL_TEST_C=file"
	t.Setenv("LARKPAL_TEST_C", "process")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	must(t, err)
	path := filepath.Join(t.TempDir(), ".env")
	read := func(content string) (map[string]string, error) {
		must(t, os.WriteFile(path, []byte(content), 0o600))
		return larkpal.Environment(path)
	}
	for name, content := range map[string]string{"plain": text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "BOM": "\uFEFF" + text, "UTF-16": utf16} {
		vars, err := read(content)
		must(t, err)
		equal(t, name, vars["LARKPAL_TEST_A"]+"|"+vars["LARKPAL_TEST_B"]+"|"+vars["LARKPAL_TEST_C"], "1|two 二|process")
	}
	for content, cause := range map[string]string{"a-b!\nKEY=hunter2\n": "NAME=value", "KEY=\"hunter2\n": "quotes", "DIR=/\xc4\xe3\xba\xc3\n": "UTF-8"} {
		if _, err := read(content); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want an error about %s that keeps the secret", content, err, cause)
		}
	}
}

func TestEnvFileValues(t *testing.T) {
	const outer = `it's "$A" #1\`
	t.Setenv("LARKPAL_TEST_OUTER", outer)
	path := filepath.Join(t.TempDir(), ".env")
	for written, want := range map[string]string{
		"$LARKPAL_TEST_OUTER/data":      outer + "/data",
		`"${LARKPAL_TEST_OUTER}/a b"`:   outer + "/a b",
		"'$LARKPAL_TEST_OUTER'":         "$LARKPAL_TEST_OUTER",
		"${LARKPAL_TEST_INNER}2":        "12",
		"   # openssl rand -hex 32":     "",
		"   # openssl rand -hex 32\r\n": "",
		"#fff":                          "#fff",
	} {
		must(t, os.WriteFile(path, []byte("LARKPAL_TEST_INNER=1\nLARKPAL_TEST_A="+written), 0o600))
		vars, err := larkpal.Environment(path)
		must(t, err)
		equal(t, written, vars["LARKPAL_TEST_A"], want)
	}
}

func TestPathsMayBeginAtHome(t *testing.T) {
	t.Parallel()
	cfg, err := larkpal.LoadConfig(map[string]string{"HOME": "/home/a", "LARKPAL_COMPLETION_CWD": "~/tasks", "LARKPAL_CC_PATH": "~/bin/claude"})
	must(t, err)
	equal(t, "paths", cfg.CompletionDir+" "+cfg.ClaudePath, "/home/a/tasks /home/a/bin/claude")
}

func TestSecretsAreMadeOnceAndKeptPrivate(t *testing.T) {
	t.Parallel()
	n := start(t, echo, "LARKPAL_API_SECRET", "", "LARKPAL_WORKSPACE", filepath.Join(t.TempDir(), "a b?#%", "工作"))
	made, err := os.ReadFile(filepath.Join(n.Config.Workspace, ".secrets", "api-secret"))
	must(t, err)
	alice := chattest.SignIn(t, n.URL, strings.TrimSpace(string(made)), "acme", "alice")
	session := alice.NewSession()
	must(t, filepath.Walk(n.Config.Workspace, func(path string, info os.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
	n.Stop()

	alice = alice.At(serve(t, n.Config).URL)
	alice.History(session)
	token, err := larkpal.Token(n.Config, auth.Identity{TenantKey: "acme", OpenID: "alice"})
	must(t, err)
	alice.Token = token.Token
	alice.History(session)
	alice.At(start(t, echo, "LARKPAL_API_SECRET", "").URL).Do("GET", "/api/chat/sessions", nil).WantError(http.StatusUnauthorized, 10001)
}
