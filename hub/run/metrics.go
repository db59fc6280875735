package run

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/larkpal/larkpal/protocol"
)

type metrics struct {
	active     prometheus.Gauge
	ended      *prometheus.CounterVec
	firstToken prometheus.Histogram
	failures   *prometheus.CounterVec
	executions *prometheus.CounterVec
	toolCalls  *prometheus.CounterVec
	tokens     *prometheus.CounterVec
}

func newMetrics(r prometheus.Registerer) metrics {
	with := promauto.With(r)
	counter := func(name, help, label string, values ...string) *prometheus.CounterVec {
		counters := with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
		for _, value := range values {
			counters.WithLabelValues(value)
		}
		return counters
	}
	statuses := []string{string(protocol.StatusCompleted), string(protocol.StatusCancelled), string(protocol.StatusError)}
	return metrics{
		active:     with.NewGauge(prometheus.GaugeOpts{Name: "larkpal_runs_active", Help: "Runs that this node is executing."}),
		ended:      counter("larkpal_runs_total", "Runs that this node has ended.", "status", statuses...),
		failures:   counter("larkpal_run_errors_total", "Runs that failed, by error code.", "code", codeLabel(protocol.CodeInternal), codeLabel(protocol.CodeUnavailable)),
		executions: counter("larkpal_workflow_executions_total", "Those of the ended runs that executed a workflow.", "status", statuses...),
		toolCalls:  counter("larkpal_tool_calls_total", "Tool calls of runs that ended and were not cancelled.", "result", "success", "error"),
		tokens:     counter("larkpal_model_tokens_total", "Tokens that models reported for the ended runs.", "kind", "prompt", "completion"),
		firstToken: with.NewHistogram(prometheus.HistogramOpts{
			Name:    "larkpal_time_to_first_token_seconds",
			Help:    "Time from a run's start to its first delta.",
			Buckets: prometheus.ExponentialBuckets(0.005, 2, 15),
		}),
	}
}

func codeLabel(code protocol.Code) string { return strconv.Itoa(int(code)) }

// count adds a run that has ended.
func (m metrics) count(run *protocol.Run) {
	outcome := run.Answer.Outcome
	m.ended.WithLabelValues(string(run.Status)).Inc()
	m.tokens.WithLabelValues("prompt").Add(float64(max(0, outcome.Usage.PromptTokens)))
	m.tokens.WithLabelValues("completion").Add(float64(max(0, outcome.Usage.CompletionTokens)))
	if outcome.Error != nil {
		m.failures.WithLabelValues(codeLabel(outcome.Error.Code)).Inc()
	}
	if run.Prompt.Options.Workflow != "" {
		m.executions.WithLabelValues(string(run.Status)).Inc()
	}
	if run.Status == protocol.StatusCancelled { // its open calls have failed through no fault of their tools
		return
	}
	for _, call := range run.Answer.ToolCalls {
		result := "success"
		if call.Failed {
			result = "error"
		}
		m.toolCalls.WithLabelValues(result).Inc()
	}
}
