package larkpal_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/adapters/claudecode/claudetest"
)

func TestDoctorTriesClaudeCodeBesideAServer(t *testing.T) {
	t.Parallel()
	c := newClaudeChat(t)
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer refusing.Close()
	for want, change := range map[string]func(*larkpal.Config){
		"claude-code||<nil>":      func(*larkpal.Config) {},
		"Install bubblewrap":      func(cfg *larkpal.Config) { cfg.ClaudeBwrapPath = "no-such-program" },
		"LARKPAL_CC_PATH":         func(cfg *larkpal.Config) { cfg.ClaudePath = "no-such-program" },
		"Check ANTHROPIC_API_KEY": func(cfg *larkpal.Config) { cfg.AnthropicBaseURL = refusing.URL },
	} {
		cfg, got := c.Config, ""
		change(&cfg)
		larkpal.Doctor(t.Context(), cfg, func(f larkpal.Finding) {
			if f.Subject == "Runtime" {
				got = fmt.Sprintf("%s|%s|%v", f.Found, f.Advice, f.Fault)
			}
		})
		if !strings.Contains(got, want) {
			t.Errorf("found %q, want %q", got, want)
		}
	}
	equal(t, "the server's answer afterwards", c.say("hi", claudetest.Say("still here")).Content, "still here")
}
