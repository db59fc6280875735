package skill

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/larkpal/larkpal/hub/run"
)

const (
	// retention outlasts any run that was given a version before it was replaced.
	retention = 24 * time.Hour
	// scrap begins the name of a folder that is not whole.
	scrap = "scrap-"
)

// shelf is a folder with a subfolder for each version, which appears and goes
// all at once. A subfolder's modification time is when a run last got it.
type shelf struct {
	dir string
	// Runs wait while a version is fetched and unpacked, since all of them need it.
	mu sync.RWMutex
}

// take returns an edition's folder, or a newer one's if it was replaced before it could be loaded.
func (h *shelf) take(e edition) (run.Skill, error) {
	h.mu.RLock()
	found := h.touch(e.Version)
	h.mu.RUnlock()
	if found {
		return h.describe(e.Info), nil
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.touch(e.Version) {
		return h.describe(e.Info), nil
	}
	s, err := e.load()
	if err != nil {
		return run.Skill{}, err
	}
	if err := h.unpack(s); err != nil {
		return run.Skill{}, fmt.Errorf("unpack the skill %s: %w", s.Name, err)
	}
	return h.describe(s.Info), nil
}

func (h *shelf) path(name string) string { return filepath.Join(h.dir, name) }

func (h *shelf) describe(info Info) run.Skill {
	return run.Skill{Name: info.Name, Description: info.Description, Dir: h.path(info.Version)}
}

// touch notes that a version is in use, and reports whether it is here.
func (h *shelf) touch(version string) bool {
	return os.Chtimes(h.path(version), time.Time{}, time.Now()) == nil
}

func (h *shelf) unpack(s *Skill) error {
	if err := os.MkdirAll(h.dir, 0o700); err != nil {
		return err
	}
	folder, err := os.MkdirTemp(h.dir, scrap)
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	for _, f := range s.all() {
		if err := f.writeIn(folder); err != nil {
			return err
		}
	}
	if err := os.Rename(folder, h.path(s.Version)); err != nil && !h.touch(s.Version) {
		return err
	}
	return nil
}

func (f File) writeIn(folder string) error {
	path := filepath.Join(folder, filepath.FromSlash(f.Path))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.readOnlyMode())
	if err != nil {
		return err
	}
	_, err = file.Write(f.Data)
	return errors.Join(err, file.Sync(), file.Close()) // a version is written once, so a power cut must not leave it hollow
}

// sweep removes what is neither to be kept nor has been used of late.
func (h *shelf) sweep(keep map[string]bool) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	folders, err := os.ReadDir(h.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, folder := range folders {
		if info, statErr := folder.Info(); statErr == nil && !keep[folder.Name()] && time.Since(info.ModTime()) > retention {
			err = errors.Join(err, h.remove(folder.Name()))
		}
	}
	return err
}

func (h *shelf) remove(name string) error {
	if strings.HasPrefix(name, scrap) {
		return os.RemoveAll(h.path(name))
	}
	return errors.Join(os.Rename(h.path(name), h.path(scrap+name)), os.RemoveAll(h.path(scrap+name)))
}
