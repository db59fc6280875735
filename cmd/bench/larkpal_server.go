package main

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/adapters/feishu/feishutest"
	"github.com/larkpal/larkpal/hub/run"
)

func newLarkPal(ctx context.Context, spec Spec, tokens *generator) (serveFunc, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	variables := map[string]string{
		"LARKPAL_WORKSPACE":            cmp.Or(spec.Workspace, filepath.Join(home, "workspace")),
		"LARKPAL_API_SECRET":           secret,
		"LARKPAL_ENCRYPTION_KEY":       secret,
		"LARKPAL_REDIS_URL":            spec.RedisURL,
		"LARKPAL_DATABASE_URL":         spec.DatabaseURL,
		"LARKPAL_FLUSH_INTERVAL":       spec.Batch.String(),
		"LARKPAL_RATE_LIMITS":          cmp.Or(spec.RateLimits, "off"),
		"LARKPAL_SHUTDOWN_GRACE":       "0s",                           // only a failed trial leaves runs behind
		"LARKPAL_MAX_USER_CONNECTIONS": strconv.Itoa(spec.Readers + 1), // and the request with the prompt
	}
	if spec.ModelURL != "" {
		variables["LARKPAL_AGENT_LLM_BASE_URL"] = spec.ModelURL
		variables["LARKPAL_AGENT_LLM_API_KEY"] = "unused"
		variables["LARKPAL_AGENT_LLM_MODEL"] = modelName
	}
	if spec.FeishuURL != "" {
		variables["LARK_APP_ID"], variables["LARK_APP_SECRET"], variables["LARK_DOMAIN"] = feishutest.AppID, feishutest.AppSecret, spec.FeishuURL
	}
	if spec.Brief {
		variables["LARKPAL_MCP_IDLE_TIMEOUT"], variables["LARKPAL_TASK_RETENTION"] = "4s", "1m"
	}
	cfg, err := larkpal.LoadConfig(variables)
	if err != nil {
		return nil, err
	}
	cfg.LarkTiming.Second = feishuSecond
	if cfg.Log = slog.Default(); spec.LogFile != "" {
		file, err := os.Create(spec.LogFile) // open for the life of the process
		if err != nil {
			return nil, err
		}
		cfg.Log = slog.New(slog.NewTextHandler(file, nil))
	}
	if spec.ModelURL == "" {
		cfg.Runtime = scriptedRuntime{tokens: tokens}
	}
	srv, err := larkpal.New(ctx, cfg)
	if err != nil {
		return nil, err
	}
	return srv.Serve, nil
}

// scriptedRuntime puts the generator behind the Runtime interface.
type scriptedRuntime struct {
	run.Stateless
	tokens *generator
}

func (scriptedRuntime) Name() string { return modelName }

func (r scriptedRuntime) Execute(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	return run.Result{}, r.tokens.answer(ctx, req.Prompt.Text, func(token string) error {
		out.Text(token)
		return nil
	})
}
