package hub

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	flushLag                     prometheus.Histogram
	overruns, snapshots, repairs prometheus.Counter
}

func newMetrics(r prometheus.Registerer) metrics {
	with := promauto.With(r)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return metrics{
		flushLag: with.NewHistogram(prometheus.HistogramOpts{
			Name:    "larkpal_flush_lag_seconds",
			Help:    "Time from when a flush was due until its last subscriber had been served.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 2, 12),
		}),
		overruns:  counter("larkpal_slow_reader_overruns_total", "Times that a reader fell off the end of the log."),
		snapshots: counter("larkpal_snapshots_total", "Snapshots sent to readers that joined or caught up."),
		repairs:   counter("larkpal_repairs_total", "Times that missing events of a run were fetched from the broker or the database."),
	}
}
