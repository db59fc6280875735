package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// workdirs is where this node keeps working directories.
type workdirs struct{ sessions, chats, scratch string }

func (w workdirs) remove(conversation string) error {
	return errors.Join(RemoveDir(filepath.Join(w.sessions, conversation)), RemoveDir(filepath.Join(w.chats, conversation)))
}

// locate returns a run's directory. The channel of the first run to need it
// decides where a conversation's is, and other channels find it there.
func (w workdirs) locate(run *protocol.Run) string {
	if run.Prompt.Options.Scratch {
		return filepath.Join(w.scratch, run.ID)
	}
	own, other := w.sessions, w.chats
	if run.Prompt.Channel == FeishuChannel {
		own, other = other, own
	}
	if _, err := os.Lstat(filepath.Join(other, run.Conversation)); err == nil {
		own = other
	}
	return filepath.Join(own, run.Conversation)
}

// RemoveDir removes a directory that an agent has worked in, even if it left folders read-only.
func RemoveDir(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	root, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), filepath.Base(dir), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return root.Chmod(name, 0o700)
	})
	return errors.Join(err, os.RemoveAll(dir))
}

// sweepScratch removes the directories that runs left when their node was killed.
// It goes by age, since other nodes on this machine may use the same folder.
func (w workdirs) sweepScratch(context.Context) error {
	const abandonedAfter = 24 * time.Hour
	entries, err := os.ReadDir(w.scratch)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if info, statErr := entry.Info(); statErr == nil && protocol.IsID(protocol.RunPrefix, entry.Name()) && time.Since(info.ModTime()) > abandonedAfter {
			err = errors.Join(err, RemoveDir(filepath.Join(w.scratch, entry.Name())))
		}
	}
	return err
}

// workdir is the working directory of one run. Most runs never ask for it, and cost the disk nothing.
type workdir struct {
	ctx   context.Context
	run   *protocol.Run
	blobs Blobs
	dir   string
	used  atomic.Bool
	path  func() (string, error)
	stale fs.FileInfo // what had the result file's name before the run
}

func (w workdirs) of(ctx context.Context, run *protocol.Run, blobs Blobs) *workdir {
	d := &workdir{ctx: ctx, run: run, blobs: blobs}
	d.path = sync.OnceValues(func() (string, error) {
		d.dir = w.locate(run)
		d.used.Store(true)
		if err := d.prepare(); err != nil {
			return "", fmt.Errorf("prepare the working directory: %w", err)
		}
		return filepath.Abs(d.dir)
	})
	return d
}

func (d *workdir) prepare() error {
	if err := os.MkdirAll(d.dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(d.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for i, attachment := range d.run.Prompt.Attachments {
		data, err := d.blobs.Read(d.ctx, AttachmentBlob(d.run.ID, i))
		if err != nil {
			return err
		}
		// An earlier run may have left anything under that name, a link or a pipe too.
		if err := errors.Join(root.RemoveAll(attachment.Name), root.WriteFile(attachment.Name, data, 0o600)); err != nil {
			return err
		}
	}
	d.stale, _ = root.Stat(d.run.Prompt.Options.ResultFile)
	return nil
}

// keepResult stores the result file, if one was asked for and the run wrote it.
func (d *workdir) keepResult() error {
	name := d.run.Prompt.Options.ResultFile
	if name == "" || !d.used.Load() {
		return nil
	}
	root, err := os.OpenRoot(d.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	switch info, err := root.Stat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil || !info.Mode().IsRegular():
		return protocol.Errorf(protocol.CodeModelResponse, "the result %q is not a file inside the working directory", name)
	case d.stale != nil && os.SameFile(info, d.stale) && info.ModTime().Equal(d.stale.ModTime()) && info.Size() == d.stale.Size():
		return nil
	case info.Size() > MaxResultFile:
		return protocol.Errorf(protocol.CodeModelResponse, "the result %q is over %d bytes", name, MaxResultFile)
	}
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxResultFile))
	if err != nil {
		return err
	}
	return d.blobs.Write(d.ctx, ResultBlob(d.run.ID), 0, data)
}

func (d *workdir) release() {
	if d.run.Prompt.Options.Scratch && d.used.Load() {
		_ = RemoveDir(d.dir) // or else sweepScratch does
	}
}
