package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/files"
	"github.com/larkpal/larkpal/protocol"
)

func needsFiles(prompt protocol.Prompt, earlier []*protocol.Run) bool {
	return prompt.Options.ResultFile != "" || len(prompt.Attachments) > 0 ||
		slices.ContainsFunc(earlier, func(r *protocol.Run) bool { return len(r.Prompt.Attachments) > 0 })
}

// workdir is a run's working directory as tools. The first call of one makes it.
type workdir struct {
	path func() (string, error)
	page int
	// mu keeps the calls of one turn from seeing half a file, or from loading many at once.
	mu sync.Mutex
}

func newWorkdir(ctx context.Context, req run.Request, earlier []*protocol.Run, page int, log *slog.Logger) *workdir {
	return &workdir{page: page, path: sync.OnceValues(func() (string, error) {
		dir, err := req.Dir()
		if err == nil {
			err = restoreAttachments(ctx, dir, req, earlier)
		}
		if err != nil {
			log.Warn("working directory not ready", "error", err)
			return "", errors.New("the working directory is unavailable")
		}
		return dir, nil
	})}
}

// restoreAttachments brings in the files of earlier runs (newest first) that ran on
// another node or never used their directory. A file changed since its prompt is kept.
func restoreAttachments(ctx context.Context, dir string, req run.Request, earlier []*protocol.Run) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	settled := map[string]bool{}
	for _, a := range req.Prompt.Attachments {
		settled[a.Name] = true
	}
	for _, r := range earlier {
		for i, a := range r.Prompt.Attachments {
			if settled[a.Name] {
				continue
			}
			settled[a.Name] = true
			if info, err := root.Lstat(a.Name); err == nil && !info.ModTime().Before(r.CreatedAt) {
				continue
			}
			data, err := req.Blobs.Read(ctx, run.AttachmentBlob(r.ID, i))
			if err != nil {
				return err
			}
			if err := errors.Join(root.RemoveAll(a.Name), root.WriteFile(a.Name, data, 0o600)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *workdir) tools() []tool.Tool {
	return []tool.Tool{{
		Name:        "workdir_list",
		Description: "Lists the files in the working directory.",
		Parameters:  json.RawMessage(`{"type":"object","properties":{}}`),
		Call:        inside(w, w.list),
	}, {
		Name:        "workdir_read",
		Description: "Reads a text file in the working directory, such as an attachment.",
		Parameters: json.RawMessage(`{"type":"object","required":["path"],"properties":{
			"path":{"type":"string","description":"Relative to the working directory."},
			"offset":{"type":"integer","description":"Where to go on in a long file."}}}`),
		Call: inside(w, w.read),
	}, {
		Name:        "workdir_write",
		Description: "Writes a text file in the working directory. Calls made together run in any order.",
		Parameters: json.RawMessage(`{"type":"object","required":["path","content"],"properties":{
			"path":{"type":"string","description":"Relative to the working directory."},
			"content":{"type":"string"},
			"append":{"type":"boolean","description":"Add to the end of the file instead of replacing it."}}}`),
		Call: inside(w, w.write),
	}}
}

// inside makes a tool's Call of a function that works in the directory.
func inside[A any](w *workdir, work func(dir string, args A) (string, error)) func(context.Context, json.RawMessage) (string, error) {
	return decoding(func(args A) (string, error) {
		dir, err := w.path()
		if err != nil {
			return "", err
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		return work(dir, args)
	})
}

func (w *workdir) list(dir string, _ struct{}) (string, error) { return files.List(dir, w.page) }

type readArguments struct {
	Path   string
	Offset int
}

func (w *workdir) read(dir string, args readArguments) (string, error) {
	return files.Read(dir, args.Path, args.Offset, w.page)
}

type writeArguments struct {
	Path    string
	Content *string // required, so that a misspelt field empties no file
	Append  bool
}

func (*workdir) write(dir string, args writeArguments) (string, error) {
	if args.Content == nil {
		return "", errors.New("content is required")
	}
	if err := files.Write(dir, args.Path, *args.Content, args.Append); err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes to %q.", len(*args.Content), args.Path), nil
}
