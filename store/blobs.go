package store

import (
	"bytes"
	"context"
	"fmt"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// BlobSize implements [run.BlobStore].
func (s *Store) BlobSize(ctx context.Context, conversation, name string) (int64, error) {
	return s.read(ctx).blobSize(conversation, name)
}

func (q session) blobSize(conversation, name string) (int64, error) {
	return oneOrZero[int64](q, `SELECT start + size FROM blobs WHERE conversation_id = ? AND name = ? ORDER BY start DESC LIMIT 1`, conversation, name)
}

// ReadBlob implements [run.BlobStore].
func (s *Store) ReadBlob(ctx context.Context, conversation, name string) ([]byte, error) {
	pieces, err := all[[]byte](s.read(ctx), `SELECT data FROM blobs WHERE conversation_id = ? AND name = ? ORDER BY start`, conversation, name)
	return bytes.Join(pieces, nil), err
}

// WriteBlob implements [run.BlobStore].
func (s *Store) WriteBlob(ctx context.Context, r *protocol.Run, name string, offset int64, data []byte) error {
	return s.atomically(ctx, func(q session) error {
		line, err := q.lockLine(r.Conversation)
		if err != nil {
			return err
		}
		if len(line) == 0 || line[0].Run != r.ID || !line[0].Owner.Valid {
			return run.ErrFenced
		}
		size, err := q.blobSize(r.Conversation, name)
		switch {
		case err != nil:
		case offset == 0:
			err = q.exec(`DELETE FROM blobs WHERE conversation_id = ? AND name = ?`, r.Conversation, name)
		case offset != size:
			err = fmt.Errorf("the blob %s has %d bytes, not %d", name, size, offset)
		}
		if err != nil {
			return err
		}
		return q.insertBlob(r.Conversation, name, offset, data)
	})
}

func (q session) insertBlob(conversation, name string, start int64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	return q.exec(`INSERT INTO blobs (conversation_id, name, start, size, data) VALUES (?, ?, ?, ?, ?)`, conversation, name, start, len(data), data)
}
