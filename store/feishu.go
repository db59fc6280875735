package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/larkpal/larkpal/adapters/feishu/ledger"
	"github.com/larkpal/larkpal/protocol"
)

var _ ledger.Store = (*Store)(nil)

// ElectSpeaker implements [ledger.Store].
func (s *Store) ElectSpeaker(ctx context.Context, node string, lease time.Duration) (string, error) {
	// Looking first keeps the nodes that only listen from writing.
	if speaker, err := oneOrZero[string](s.upkeep.read(ctx), `SELECT node FROM feishu_speaker WHERE node <> ? AND expires_at > {now}`, node); speaker != "" || err != nil {
		return speaker, err
	}
	return oneOrZero[string](s.upkeep.write(ctx), `
		INSERT INTO feishu_speaker (id, node, expires_at) VALUES (1, ?, {now} + ?)
		ON CONFLICT (id) DO UPDATE SET node = excluded.node, expires_at = excluded.expires_at
		WHERE feishu_speaker.node = excluded.node OR feishu_speaker.expires_at <= {now} RETURNING node`, node, lease.Microseconds())
}

// AddLetter implements [ledger.Store].
func (s *Store) AddLetter(ctx context.Context, l ledger.Letter) error {
	waiting, err := one[int](s.read(ctx), `SELECT count(*) FROM feishu_letters WHERE place = ? AND closed_at IS NULL`, l.Place.Key())
	if err != nil {
		return err
	}
	if *waiting >= ledger.MaxWaiting {
		return protocol.Errorf(protocol.CodeTooMany, "%d prompts are already waiting in this conversation", ledger.MaxWaiting)
	}
	return s.write(ctx).exec(`
		INSERT INTO feishu_letters (id, fingerprint, place, sent_at, postponed, due_at, body) VALUES (?, ?, ?, ?, 0, {now}, ?) ON CONFLICT DO NOTHING`,
		l.ID, l.Fingerprint, l.Place.Key(), l.SentAt.UnixMicro(), toJSON(l))
}

// NextLetters implements [ledger.Store]. Feishu's clock has only milliseconds. Among letters
// of the same one, a postponed letter stays first, and the others are due as they came.
func (s *Store) NextLetters(ctx context.Context, limit int) ([]ledger.Letter, error) {
	rows, err := all[struct {
		Postponed int    `db:"postponed"`
		Body      []byte `db:"body"`
	}](s.read(ctx), `
		SELECT postponed, body FROM feishu_letters AS letter WHERE closed_at IS NULL AND due_at <= (SELECT {now})
		AND NOT EXISTS (SELECT 1 FROM feishu_letters WHERE closed_at IS NULL AND place = letter.place
			AND (sent_at, -postponed, due_at, id) < (letter.sent_at, -letter.postponed, letter.due_at, letter.id))
		ORDER BY sent_at LIMIT ?`, limit)
	letters := make([]ledger.Letter, len(rows))
	for i, row := range rows {
		letters[i].Postponed, err = row.Postponed, errors.Join(err, json.Unmarshal(row.Body, &letters[i]))
	}
	return letters, err
}

// PostponeLetter implements [ledger.Store].
func (s *Store) PostponeLetter(ctx context.Context, id string, by time.Duration) error {
	return s.write(ctx).exec(`UPDATE feishu_letters SET postponed = postponed + 1, due_at = {now} + ? WHERE id = ?`, by.Microseconds(), id)
}

// CloseLetter implements [ledger.Store].
func (s *Store) CloseLetter(ctx context.Context, id string, reply *ledger.Delivery) error {
	return s.atomically(ctx, func(q session) error {
		err := q.exec(`UPDATE feishu_letters SET closed_at = {now}, body = '' WHERE id = ?`, id)
		if err == nil && reply != nil {
			err = q.addDelivery(reply)
		}
		return err
	})
}

// UpdateSeat implements [ledger.Store]. Seats are never pruned: each is small, holds no
// message, and is all that ties a chat or a thread of any age to its conversation.
func (s *Store) UpdateSeat(ctx context.Context, place ledger.Place, change func(*ledger.Seat)) (*ledger.Seat, error) {
	return transact(ctx, s, func(q session) (*ledger.Seat, error) {
		seat, err := q.seat(`WHERE place = ? {lock}`, place.Key())
		if err == nil && seat == nil {
			seat = &ledger.Seat{Place: place}
			err = q.exec(`INSERT INTO feishu_seats (place, tenant, open_id, direct_chat, mirrored, mirrored_since, body) VALUES (?, ?, ?, ?, '', 0, ?)`,
				place.Key(), place.User.Tenant, place.User.OpenID, sql.NullString{Valid: place.Direct()}, toJSON(seat))
		}
		if err != nil {
			return nil, err
		}
		before := toJSON(seat)
		if change(seat); toJSON(seat) == before {
			return seat, nil
		}
		return seat, q.exec(`
			UPDATE feishu_seats SET direct_chat = ?, body = ?, mirrored_since = CASE WHEN mirrored = ? THEN mirrored_since ELSE {now} END, mirrored = ?
			WHERE place = ?`, sql.NullString{String: seat.Chat, Valid: place.Direct()}, toJSON(seat), seat.Mirrored(), seat.Mirrored(), place.Key())
	})
}

// DirectSeat implements [ledger.Store].
func (s *Store) DirectSeat(ctx context.Context, chat string) (*ledger.Seat, error) {
	return s.read(ctx).seat(`WHERE direct_chat = ?`, orNull(chat))
}

func (q session) seat(clause string, args ...any) (*ledger.Seat, error) {
	body, err := one[string](q, `SELECT body FROM feishu_seats `+clause, args...)
	if body == nil {
		return nil, err
	}
	seat := new(ledger.Seat)
	return seat, json.Unmarshal([]byte(*body), seat)
}

// Unshown implements [ledger.Store].
func (s *Store) Unshown(ctx context.Context, since time.Time) ([]ledger.Sighting, error) {
	// CROSS JOIN has SQLite begin with the table on its left, which is the small one.
	rows, err := all[struct {
		Seat      []byte `db:"body"`
		Run       string `db:"run"`
		Approval  string `db:"approval"`
		CreatedAt micros `db:"created_at"`
	}](s.read(ctx), `
		SELECT seat.body, runs.id AS run, '' AS approval, runs.created_at AS created_at FROM runs CROSS JOIN feishu_seats AS seat
		WHERE runs.changed_at >= ? AND seat.mirrored = runs.conversation_id AND runs.created_at >= seat.mirrored_since
			AND coalesce(runs.idempotency_key, '') NOT LIKE ? AND NOT EXISTS (SELECT 1 FROM feishu_deliveries WHERE id = runs.id)
		UNION ALL
		SELECT seat.body, open_runs.run_id, approvals.id, open_runs.since
		FROM open_runs CROSS JOIN approvals CROSS JOIN conversations CROSS JOIN feishu_seats AS seat
		WHERE approvals.run_id = open_runs.run_id AND approvals.decision IS NULL
			AND conversations.id = open_runs.conversation_id AND conversations.unlisted = 1
			AND seat.tenant = open_runs.tenant AND seat.open_id = open_runs.open_id AND seat.direct_chat IS NOT NULL
			AND NOT EXISTS (SELECT 1 FROM feishu_deliveries WHERE id = approvals.id)
		ORDER BY created_at`, since.UnixMicro(), ledger.KeyPrefix+"%")
	sightings := make([]ledger.Sighting, len(rows))
	for i, row := range rows {
		sightings[i] = ledger.Sighting{Run: row.Run, Approval: row.Approval}
		err = errors.Join(err, json.Unmarshal(row.Seat, &sightings[i].Seat))
	}
	return sightings, err
}

// AddDelivery implements [ledger.Store].
func (s *Store) AddDelivery(ctx context.Context, d *ledger.Delivery) error {
	return s.write(ctx).addDelivery(d)
}

func (q session) addDelivery(d *ledger.Delivery) error {
	return q.exec(`INSERT INTO feishu_deliveries (id, created_at, body) VALUES (?, {now}, ?) ON CONFLICT DO NOTHING`, d.ID, toJSON(d))
}

// OpenDeliveries implements [ledger.Store].
func (s *Store) OpenDeliveries(ctx context.Context, limit int) ([]string, error) {
	return all[string](s.read(ctx), `SELECT id FROM feishu_deliveries WHERE closed_at IS NULL ORDER BY created_at LIMIT ?`, limit)
}

// OpenDelivery implements [ledger.Store].
func (s *Store) OpenDelivery(ctx context.Context, id string) (*ledger.Delivery, error) {
	row, err := one[struct {
		CreatedAt micros `db:"created_at"`
		Body      []byte `db:"body"`
	}](s.read(ctx), `SELECT created_at, body FROM feishu_deliveries WHERE id = ? AND closed_at IS NULL`, id)
	if row == nil {
		return nil, err
	}
	d := &ledger.Delivery{CreatedAt: row.CreatedAt.time()}
	return d, json.Unmarshal(row.Body, d)
}

// SaveDelivery implements [ledger.Store].
func (s *Store) SaveDelivery(ctx context.Context, node string, d *ledger.Delivery) error {
	body := toJSON(d)
	if d.Closed {
		body = ""
	}
	saved, err := one[string](s.write(ctx), `
		UPDATE feishu_deliveries SET message_id = ?, body = ?, closed_at = CASE WHEN ? THEN {now} END
		WHERE id = ? AND EXISTS (SELECT 1 FROM feishu_speaker WHERE node = ?) RETURNING id`, orNull(d.Message), body, d.Closed, d.ID, node)
	if saved == nil && err == nil {
		return ledger.ErrDeposed
	}
	return err
}

// RunShownIn implements [ledger.Store].
func (s *Store) RunShownIn(ctx context.Context, message string) (string, error) {
	return oneOrZero[string](s.read(ctx), `SELECT id FROM feishu_deliveries WHERE message_id = ?`, message)
}

// ForgetClosed implements [ledger.Store].
func (s *Store) ForgetClosed(ctx context.Context, age time.Duration) error {
	q := s.write(ctx)
	return errors.Join(
		q.exec(`DELETE FROM feishu_letters WHERE closed_at < (SELECT {now}) - ?`, age.Microseconds()),
		q.exec(`DELETE FROM feishu_deliveries WHERE closed_at < (SELECT {now}) - ?`, age.Microseconds()),
	)
}
