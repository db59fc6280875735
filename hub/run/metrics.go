package run

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/larkpal/larkpal/protocol"
)

type metrics struct {
	active     prometheus.Gauge
	ended      *prometheus.CounterVec
	firstToken prometheus.Histogram
}

func newMetrics(r prometheus.Registerer) metrics {
	with := promauto.With(r)
	m := metrics{
		active: with.NewGauge(prometheus.GaugeOpts{Name: "larkpal_runs_active", Help: "Runs that this node is executing."}),
		ended:  with.NewCounterVec(prometheus.CounterOpts{Name: "larkpal_runs_total", Help: "Runs that this node has ended."}, []string{"status"}),
		firstToken: with.NewHistogram(prometheus.HistogramOpts{
			Name:    "larkpal_time_to_first_token_seconds",
			Help:    "Time from a run's start to its first delta.",
			Buckets: prometheus.ExponentialBuckets(0.005, 2, 15),
		}),
	}
	for _, status := range []protocol.Status{protocol.StatusCompleted, protocol.StatusCancelled, protocol.StatusError} {
		m.ended.WithLabelValues(string(status))
	}
	return m
}
