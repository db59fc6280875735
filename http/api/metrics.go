package api

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// ConnectionMetrics describe the streaming connections of one transport.
type ConnectionMetrics struct {
	Open    prometheus.Gauge
	Stalled prometheus.Counter
}

// NewConnectionMetrics registers the metrics of a transport.
func NewConnectionMetrics(r prometheus.Registerer, transport string) ConnectionMetrics {
	with, labels := promauto.With(r), prometheus.Labels{"transport": transport}
	return ConnectionMetrics{
		Open: with.NewGauge(prometheus.GaugeOpts{
			Name: "larkpal_connections", Help: "Open WebSockets and event streams.", ConstLabels: labels,
		}),
		Stalled: with.NewCounter(prometheus.CounterOpts{
			Name: "larkpal_slow_readers_closed_total", Help: "Connections closed because the client had stopped reading.", ConstLabels: labels,
		}),
	}
}
