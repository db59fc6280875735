package claudecode

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/larkpal/larkpal/hub/run"
)

const (
	transcriptBlob = "claude-code/transcript"
	saveTimeout    = 10 * time.Second
	seamSize       = 4 << 10
)

// transcript is the CLI's record of a conversation: a file that is mirrored in a blob.
type transcript struct {
	path   string
	stored int64  // the blob's size when this process last read or wrote it
	seam   []byte // the blob's last bytes, by which a file that was only added to is known
}

// restore writes the file, and reports whether there is anything to resume.
func (t *transcript) restore(ctx context.Context, blobs run.Blobs) (bool, error) {
	data, err := blobs.Read(ctx, transcriptBlob)
	if err != nil {
		return false, err
	}
	t.advance(0, data)
	// The CLI refuses to resume a session that was stopped before its first prompt was recorded.
	if !bytes.Contains(data, []byte(`"type":"user"`)) {
		return false, nil
	}
	return true, os.WriteFile(t.path, data, 0o600)
}

// save adds the file's new lines to the blob, even if ctx has ended.
func (t *transcript) save(ctx context.Context, blobs run.Blobs) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	offset := t.stored
	data, err := readFrom(t.path, offset-int64(len(t.seam)))
	data, grown := bytes.CutPrefix(data, t.seam)
	if err == nil && !grown {
		offset = 0
		data, err = os.ReadFile(t.path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if data = data[:bytes.LastIndexByte(data, '\n')+1]; len(data) == 0 {
		return nil
	}
	if err := blobs.Write(ctx, transcriptBlob, offset, data); err != nil {
		return err
	}
	t.advance(offset, data)
	return nil
}

func (t *transcript) advance(offset int64, data []byte) {
	t.stored, t.seam = offset+int64(len(data)), bytes.Clone(data[max(0, len(data)-seamSize):])
}

func readFrom(path string, offset int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, err
	}
	return io.ReadAll(file)
}
