package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// history is the stored messages of a server. One user has 95% of them: 55% in one
// conversation, and 40% in conversations of one turn, half of those with the agent.
// The rest are in other users' conversations of one turn.
type history struct {
	*apiServer
	long                     string // the id of that one conversation
	longTurns, short, others int
}

// firstPage is a list, and the total that it must have.
type firstPage struct {
	name, path string
	total      int
}

func (h *history) pages() []firstPage {
	const all = "/api/v1/conversations"
	return []firstPage{
		{"conversations", all, h.short + 1},
		{"conversations of an agent", all + "?agent_id=" + h.agent, h.short / 2},
		{"conversations by creation", all + "?sort_by=created_at", h.short + 1},
		{"messages, oldest first", all + "/" + h.long + "/messages", 2 * h.longTurns},
		{"messages, newest first", all + "/" + h.long + "/messages?sort_order=desc", 2 * h.longTurns},
	}
}

// measurePaging times each first page on two servers by turns.
func (s *apiSuite) measurePaging(ctx context.Context, database string) error {
	sizes := [2]int{s.messages / 100, s.messages}
	return withServer(ctx, database, func(small *apiServer) error {
		return withServer(ctx, database, func(large *apiServer) error {
			histories := [2]*history{{apiServer: small}, {apiServer: large}}
			for i, h := range histories {
				if err := h.store(ctx, sizes[i]); err != nil {
					return fmt.Errorf("store %d messages: %w", sizes[i], err)
				}
			}
			fmt.Fprintf(s.table, "\n%s: median µs for the first page\t%d messages\t%d messages\t\n", database, sizes[0], sizes[1])
			for n, page := range histories[0].pages() {
				var times [2][]float64
				for read := range 2 * pageReads * cmp.Or(s.rounds, 5) {
					h := histories[read%2]
					took, err := h.time(ctx, h.pages()[n])
					if err != nil {
						return err
					}
					times[read%2] = append(times[read%2], float64(took.Microseconds()))
				}
				few, many := median(times[0]), median(times[1])
				fmt.Fprintf(s.table, "%s\t%.0f\t%.0f\t%s\n", page.name, few, many, s.verdict(many/few, maxPageGrowth))
			}
			return nil
		})
	})
}

func (h *history) time(ctx context.Context, page firstPage) (time.Duration, error) {
	began := time.Now()
	answer, err := h.do(ctx, "GET", page.path, h.key, "")
	took := time.Since(began)
	items, total := gjson.GetBytes(answer, "data.items.#").Int(), gjson.GetBytes(answer, "data.pagination.total").Int()
	if err == nil && (items != int64(min(20, page.total)) || total != int64(page.total)) {
		err = fmt.Errorf("%s: got %d of %d, want a page of %d", page.name, items, total, page.total)
	}
	return took, err
}

// store writes the messages straight into the database, since a million prompts would take an hour.
func (h *history) store(ctx context.Context, messages int) error {
	created, err := h.do(ctx, "POST", "/api/v1/conversations", h.key, "{}")
	if err != nil {
		return err
	}
	turns := messages / 2
	h.long, h.longTurns, h.short, h.others = gjson.GetBytes(created, "data.id").Str, turns*55/100, turns*40/100, turns*5/100
	db, err := sql.Open(h.driver, h.dsn)
	if err != nil {
		return err
	}
	defer db.Close()

	const (
		numbers = `WITH RECURSIVE numbers (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers WHERE i < %d) `
		addRuns = `INSERT INTO runs (id, conversation_id, turn, tenant, open_id, status, seq, created_at, started_at, changed_at, prompt, answer) `
		run     = `'completed', 3, {time}, {time}, {time}, '{"text":"你好，我想咨询一下产品价格","channel":"web"}',
			'{"model":"bench","content":"你好！请问您想了解哪款产品的价格？","outcome":{"reason":"stop"}}'`
	)
	statements := []string{
		fmt.Sprintf(numbers+`INSERT INTO conversations (id, tenant, open_id, title, turns, agent_id, created_at, updated_at)
			SELECT 'conv_' || i, 'default', CASE WHEN i <= %d THEN 'reader' ELSE 'user' || (i / 10) END, 'title ' || i, 1,
				CASE WHEN i %% 2 = 0 THEN '%s' ELSE '' END, {time}, {time} FROM numbers`, h.short+h.others, h.short, h.agent),
		addRuns + `SELECT 'run_' || id, id, 1, tenant, open_id, ` + strings.ReplaceAll(run, "{time}", "created_at") + ` FROM conversations WHERE turns = 1`,
		fmt.Sprintf(numbers+addRuns+`SELECT 'run_' || i, '%s', i, 'default', 'reader', `+run+` FROM numbers`, h.longTurns, h.long),
		fmt.Sprintf(`UPDATE conversations SET turns = %d WHERE id = '%s'`, h.longTurns, h.long),
		`DELETE FROM conversation_totals`,
		`INSERT INTO conversation_totals SELECT tenant, open_id, agent_id, COUNT(*) FROM conversations GROUP BY tenant, open_id, agent_id`,
	}
	if h.driver == "pgx" {
		statements = append(statements, `VACUUM ANALYZE`) // as autovacuum would have by then
	}
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, strings.ReplaceAll(statement, "{time}", "1700000000000000 + i")); err != nil {
			return err
		}
	}
	return nil
}
