package redis

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	sent, fenced, malformed, breaks       prometheus.Counter
	unavailable, overflow, tooBig, failed prometheus.Counter // reasons for a drop
	pipeline                              prometheus.Histogram
}

func newMetrics(r prometheus.Registerer, b *Broker) metrics {
	with := promauto.With(r)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "larkpal_redis_up", Help: "Whether Redis took the last heartbeat."}, func() float64 {
		if b.health.down.Load() {
			return 0
		}
		return 1
	})
	dropped := with.NewCounterVec(prometheus.CounterOpts{
		Name: "larkpal_redis_dropped_total", Help: "Events and signals that did not reach Redis, or may not have.",
	}, []string{"reason"})
	return metrics{
		sent:        counter("larkpal_redis_sent_total", "Events and signals published."),
		fenced:      counter("larkpal_redis_fenced_total", "Events refused because their run's log had moved past them."),
		malformed:   counter("larkpal_redis_malformed_total", "Messages and log entries that could not be read."),
		breaks:      counter("larkpal_redis_pubsub_breaks_total", "Pub/sub connections lost."),
		unavailable: dropped.WithLabelValues("unavailable"),
		overflow:    dropped.WithLabelValues("overflow"),
		tooBig:      dropped.WithLabelValues("too_big"),
		failed:      dropped.WithLabelValues("failed"),
		pipeline: with.NewHistogram(prometheus.HistogramOpts{
			Name: "larkpal_redis_pipeline_seconds", Help: "Time to send one pipeline of events and read the replies.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 2, 14),
		}),
	}
}
