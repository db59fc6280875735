// Package tarball packs folders that others may be changing, and may have filled with traps.
package tarball

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	piece = 4 << 20
	// These hold inside folders, where one sparse file could otherwise keep Pack from ever ending.
	maxFile  = 1 << 30
	maxDepth = 64
)

// Pack writes files and folders, each under its last name, to a new .tar.gz of mode 0600.
// A link inside a folder is stored as a link, and never followed. Pipes, sockets, devices
// and what has vanished are left out. A file that shrinks meanwhile is filled with zeros, as by tar.
// It returns the names of what else it left out of a folder: the unreadable, and the too large or deep.
func Pack(ctx context.Context, file string, parts ...string) (leftOut []string, err error) {
	out, err := os.OpenFile(file, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	zipped, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // the level is valid
	p := &packer{ctx: ctx, archive: tar.NewWriter(zipped)}
	for _, part := range parts {
		if err = p.addPart(part); err != nil {
			break
		}
	}
	if err == nil {
		err = errors.Join(p.archive.Close(), zipped.Close(), out.Sync())
	}
	return p.leftOut, errors.Join(err, out.Close())
}

type packer struct {
	ctx     context.Context
	archive *tar.Writer
	leftOut []string
}

func (p *packer) addPart(part string) error {
	actual, err := filepath.EvalSymlinks(part) // the caller's own links lead to what it means
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	parent, err := os.OpenRoot(filepath.Dir(actual))
	if err != nil {
		return err
	}
	defer parent.Close()
	return p.add(parent, filepath.Base(actual), filepath.Base(part))
}

// add stores an entry of a folder under a name. Each folder is a root of its own,
// so that an entry which is swapped for a link still leads nowhere else.
func (p *packer) add(folder *os.Root, entry, name string) error {
	info, err := folder.Lstat(entry)
	depth := strings.Count(name, "/")
	switch {
	case err != nil:
	case depth > maxDepth, depth > 0 && info.Size() > maxFile:
		p.leftOut = append(p.leftOut, name)
	case info.IsDir():
		var inner *os.Root
		if inner, err = folder.OpenRoot(entry); err == nil {
			defer inner.Close()
			return p.addFolder(inner, info, name)
		}
	case info.Mode().IsRegular():
		err = p.addFile(folder, entry, name)
	case info.Mode()&fs.ModeSymlink != 0:
		var target string
		if target, err = folder.Readlink(entry); err == nil {
			err = p.begin(info, name, target)
		}
	}
	return p.settle(name, err)
}

// settle decides whether a failure at one entry is that of the whole.
func (p *packer) settle(name string, err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission) && strings.Contains(name, "/"):
		p.leftOut = append(p.leftOut, name)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("pack %q: %w", name, err)
	}
	return p.ctx.Err()
}

func (p *packer) addFolder(folder *os.Root, info fs.FileInfo, name string) error {
	entries, err := fs.ReadDir(folder.FS(), ".")
	if err != nil {
		return p.settle(name, err)
	}
	err = p.begin(info, name+"/", "")
	for i := 0; err == nil && i < len(entries); i++ {
		err = p.add(folder, entries[i].Name(), path.Join(name, entries[i].Name()))
	}
	return err
}

func (p *packer) addFile(folder *os.Root, entry, name string) error {
	file, err := folder.OpenFile(entry, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may have become a pipe
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	content := io.MultiReader(file, zeros{})
	err = p.begin(info, name, "")
	for left := info.Size(); err == nil && left > 0; left -= piece {
		if _, err = io.CopyN(p.archive, content, min(left, piece)); err == nil {
			err = p.ctx.Err()
		}
	}
	return err
}

func (p *packer) begin(info fs.FileInfo, name, target string) error {
	header, err := tar.FileInfoHeader(info, target)
	if err != nil {
		return err
	}
	header.Name, header.Mode = name, int64(info.Mode().Perm()) // no setuid, whoever unpacks it
	return p.archive.WriteHeader(header)
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
