package store

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const scrapeTimeout = 2 * time.Second

var (
	databaseUp = prometheus.NewDesc("larkpal_database_up", "Whether the database answered this scrape.", nil, nil)
	backlog    = prometheus.NewDesc("larkpal_backlog", "Work that waits or is under way, in the whole cluster.", []string{"kind"}, nil)
	backlogAge = prometheus.NewDesc("larkpal_backlog_oldest_seconds", "How long the oldest of that work has waited.", []string{"kind"}, nil)
)

// selectBacklogs reads only rows of unfinished work, each kind by an index or from a small table.
const selectBacklogs = `
	SELECT kind, total, coalesce({now} - oldest, 0) AS age FROM (
		SELECT 'prompts' AS kind, count(*) AS total, min(since) AS oldest FROM open_runs WHERE owner IS NULL
		UNION ALL SELECT 'tasks', count(*), min(created_at) FROM tasks WHERE status = 'queued'
		UNION ALL SELECT 'callbacks', count(*), min(ended_at) FROM tasks WHERE callback_at IS NOT NULL
		UNION ALL SELECT 'documents', count(*), min(updated_at) FROM documents WHERE status = 'processing'
		UNION ALL SELECT 'feishu_inbound', count(*), min(sent_at) FROM feishu_letters WHERE closed_at IS NULL
		UNION ALL SELECT 'feishu_outbound', count(*), min(created_at) FROM feishu_deliveries WHERE closed_at IS NULL
	) AS backlogs`

// Describe implements [prometheus.Collector].
func (s *Store) Describe(to chan<- *prometheus.Desc) {
	to <- databaseUp
	to <- backlog
	to <- backlogAge
}

// Collect implements [prometheus.Collector]. It reads the database, so nothing is spent between scrapes.
func (s *Store) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	rows, err := all[struct {
		Kind  string `db:"kind"`
		Total int64  `db:"total"`
		Age   int64  `db:"age"`
	}](s.read(ctx), selectBacklogs)
	if err != nil {
		to <- prometheus.MustNewConstMetric(databaseUp, prometheus.GaugeValue, 0)
		return
	}
	to <- prometheus.MustNewConstMetric(databaseUp, prometheus.GaugeValue, 1)
	for _, row := range rows {
		to <- prometheus.MustNewConstMetric(backlog, prometheus.GaugeValue, float64(row.Total), row.Kind)
		to <- prometheus.MustNewConstMetric(backlogAge, prometheus.GaugeValue, (time.Duration(row.Age) * time.Microsecond).Seconds(), row.Kind)
	}
}
