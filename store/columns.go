package store

import (
	"database/sql"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// userRow is the owner of a row.
type userRow struct {
	Tenant string `db:"tenant"`
	OpenID string `db:"open_id"`
}

// micros is a time as the database holds it.
type micros int64

func (m micros) time() time.Time { return time.UnixMicro(int64(m)).UTC() }

func timeOrZero(m *micros) time.Time {
	if m == nil {
		return time.Time{}
	}
	return m.time()
}

func microsOrNull(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMicro(), Valid: !t.IsZero()}
}

// orNull stores an absent key as NULL, which unique indexes pass over.
func orNull(s string) sql.NullString { return sql.NullString{String: s, Valid: s != ""} }

// toJSON returns a string because a []byte would be stored as a blob.
func toJSON(v any) string { return string(protocol.Marshal(v)) }
