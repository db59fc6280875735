package larkpal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/larkpal/larkpal/adapters/feishu"
	"github.com/larkpal/larkpal/adapters/redis"
	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/protocol"
	"github.com/larkpal/larkpal/store"
)

const probeTimeout = 20 * time.Second

// Finding is the outcome of one of [Doctor]'s checks.
type Finding struct {
	Subject string
	// Found is how things stand, if they work. Advice is what might still be missed.
	Found, Advice string
	// Fault says what is wrong, and what to fix.
	Fault error
}

// Doctor tries out what a server with this configuration depends on, and reports
// each finding as it is made. It takes up no runs, so a server may be running.
func Doctor(ctx context.Context, cfg Config, report func(Finding)) {
	s := &Server{log: slog.New(slog.DiscardHandler), metrics: prometheus.NewRegistry()}
	defer s.close()
	var err error
	s.secrets, err = cfg.secrets()
	report(Finding{Subject: "Secrets", Found: "present", Fault: err})
	s.examineBackends(ctx, &cfg, report)
	report(s.examineRuntime(ctx, &cfg))
	examineFeishu(ctx, &cfg, report)
}

func (s *Server) examineBackends(ctx context.Context, cfg *Config, report func(Finding)) {
	database := Finding{Subject: "Database", Found: "SQLite at " + cfg.sqliteFile()}
	fix := "Check that LARKPAL_WORKSPACE is a folder that this user can write to."
	if cfg.DatabaseURL != "" {
		database.Found, fix = "PostgreSQL", "Check that PostgreSQL is running, and that the URL's user may create tables."
	}
	var err error
	s.store, err = cfg.openStore(ctx)
	if database.Fault = err; !errors.Is(err, store.ErrNewerFormat) {
		database.Fault = withFix(err, fix)
	}
	if report(database); err == nil {
		s.onClose(s.store.Close)
	}

	switch {
	case cfg.RedisURL == "":
		report(Finding{Subject: "Redis", Found: "not used, which is right for one node"})
	case err != nil:
		report(Finding{Subject: "Redis", Fault: errors.New("it cannot be tried without the database")})
	default:
		report(Finding{Subject: "Redis", Found: "reachable", Fault: withFix(s.pingRedis(ctx, cfg), "Check that Redis is running, and the URL's host and password.")})
	}
}

func (s *Server) pingRedis(ctx context.Context, cfg *Config) error {
	broker, err := s.openBroker(ctx, cfg)
	if err != nil {
		return err
	}
	s.onClose(broker.Close)
	return broker.(*redis.Broker).Ping(ctx)
}

func (s *Server) examineRuntime(ctx context.Context, cfg *Config) Finding {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	f := Finding{Subject: "Runtime"}
	if f.Fault = errors.Join(s.confine(ctx, cfg), s.openOwnModel(cfg)); f.Fault != nil {
		return f
	}
	runtime, err := s.newRuntime(ctx, cfg)
	if f.Fault = err; err != nil {
		return f
	}
	defer runtime.StopAll(ctx) //nolint:errcheck // it has run nothing
	switch f.Found = runtime.Name(); f.Found {
	case "demo":
		f.Advice = "It has no model. Set LARKPAL_AGENT_LLM_BASE_URL and LARKPAL_AGENT_LLM_MODEL, or ANTHROPIC_API_KEY."
	case "larkpal-agent":
		greeting := agent.Request{Messages: []agent.Message{{Role: protocol.RoleUser, Text: "Hi"}}, Sampling: agent.Sampling{MaxTokens: 16}}
		_, err := s.ownModel.Stream(ctx, greeting, unheard{})
		f.Found += "; " + cfg.AgentModel + " answers"
		f.Fault = withFix(err, "Check LARKPAL_AGENT_LLM_BASE_URL, LARKPAL_AGENT_LLM_API_KEY and LARKPAL_AGENT_LLM_MODEL.")
	case "claude-code":
		f.Fault = withFix(cfg.probeAnthropic(ctx), "Check ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL.")
		if box, _ := s.sandbox(); box == nil { // an error has failed newRuntime
			f.Advice = "There is no sandbox, so users have no shell. Install bubblewrap; if it is there, the server's log says why it fails."
		}
	}
	return f
}

// unheard drops what a model writes.
type unheard struct{}

func (unheard) Text(string)                   {}
func (unheard) Thinking(string)               {}
func (unheard) Call(_, _ string) func(string) { return func(string) {} }

// probeAnthropic asks for the list of models, which costs nothing. A gateway may not have one, so only a refused key counts.
func (c *ClaudeConfig) probeAnthropic(ctx context.Context) error {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(c.AnthropicBaseURL, "/")+"/v1/models", nil)
	if err != nil {
		return err
	}
	r.Header.Set("X-Api-Key", c.AnthropicAPIKey)
	r.Header.Set("Anthropic-Version", "2023-06-01")
	r.Close = true
	res, err := http.DefaultTransport.RoundTrip(r) // a redirect must not take the key elsewhere
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if res.StatusCode == http.StatusUnauthorized || res.StatusCode == http.StatusForbidden {
		return fmt.Errorf("the API answers %s", res.Status)
	}
	return nil
}

func examineFeishu(ctx context.Context, cfg *Config, report func(Finding)) {
	if !cfg.hasFeishu() {
		report(Finding{Subject: "Feishu", Found: "off; LARK_APP_ID and LARK_APP_SECRET turn the bot and the login on"})
		return
	}
	settings, err := cfg.feishuSettings()
	f := Finding{Subject: "Feishu settings", Found: settings.App.OpenURL, Fault: err}
	if len(settings.Access.Admins) == 0 {
		f.Advice = noFeishuAdmins + ". Send the bot /status to learn your open id.\n"
	}
	if cfg.PublicURL+cfg.ExternalURL == "" {
		f.Advice += "LARKPAL_PUBLIC_URL is empty, so the login and the links in cards lead to " + cfg.URL() + "."
	}
	if report(f); err == nil {
		feishu.Check(ctx, settings, func(subject, found string, fault error) {
			report(Finding{Subject: subject, Found: found, Fault: fault})
		})
	}
}

func withFix(err error, fix string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\n%s", err, fix)
}
