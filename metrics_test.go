package larkpal_test

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

func TestAlertsAndDocsNameMetricsThatExist(t *testing.T) {
	t.Parallel()
	n := newCluster(t).Node(echo)
	n.User("alice").Ask("", "hi").Until("done")
	page := string(n.Anonymous().Do("GET", "/metrics", nil, "Authorization", "Bearer "+secret).Want(200).Body)
	for _, file := range []string{"docs/deploy/alerts.yaml", "docs/configuration.md", "docs/cluster.md", "docs/operating.md"} {
		text, err := os.ReadFile(file)
		must(t, err)
		named := regexp.MustCompile(`\b((?:larkpal|process)_[a-z_]+[a-z])\b(?:\{((?:kind|result|status)="\w+"))?`).FindAllStringSubmatch(string(text), -1)
		if len(named) == 0 {
			t.Errorf("%s names no metric", file)
		}
		for _, metric := range named {
			if !regexp.MustCompile(`(?m)^(# TYPE )?` + metric[1] + `[ {].*` + metric[2]).MatchString(page) {
				t.Errorf("%s names %s, which /metrics lacks", file, metric[0])
			}
		}
	}
}

func TestMetricsCountWork(t *testing.T) {
	answer := func(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
		if strings.Contains(req.Prompt.Text, "hang") {
			return echo(ctx, req, out)
		}
		out.ToolStart("tc_1", "search")
		out.ToolRun("tc_1")
		out.ToolEnd("tc_1", "", true)
		return run.Result{Usage: protocol.Usage{PromptTokens: 7, CompletionTokens: 3}}, protocol.Errorf(protocol.CodeModelResponse, "no")
	}
	onOneNodeAndAcross(t, answer, func(t *testing.T, n, other *node) {
		alice := n.User("alice")
		alice.Ask("", "fail").Until("done")
		alice.Ask(alice.Ask("", "hang").Session(), "queued")
		alice.Do("GET", "/api/nowhere", nil).Want(404)
		for metric, want := range map[string]float64{
			`larkpal_run_errors_total{code="60006"}`: 1, `larkpal_tool_calls_total{result="error"}`: 1, `larkpal_http_responses_total{status="404"}`: 1,
			`larkpal_model_tokens_total{kind="prompt"}`: 7, `larkpal_model_tokens_total{kind="completion"}`: 3, `larkpal_database_up`: 1,
		} {
			chattest.Eventually(t, metric, func() bool { return n.Metric(metric) == want })
		}
		equal(t, "waiting prompts", other.Metric(`larkpal_backlog{kind="prompts"}`), 1)
		equal(t, "that they have waited", other.Metric(`larkpal_backlog_oldest_seconds{kind="prompts"}`) > 0, true)
		equal(t, "the age of no documents", other.Metric(`larkpal_backlog_oldest_seconds{kind="documents"}`), 0)
	})
}
