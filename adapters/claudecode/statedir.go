package claudecode

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/larkpal/larkpal/hub/run"
)

// stateDir holds the private folders of one Runtime's processes. It is locked
// while in use, which tells it from those that a crash has left.
type stateDir struct {
	path string
	lock *os.File
}

func openStateDir(parent string) (*stateDir, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	parent, err := realPath(parent)
	if err != nil {
		return nil, err
	}
	alone, err := lockDir(parent, syscall.LOCK_EX)
	if err != nil {
		return nil, err
	}
	defer alone.lock.Close()

	others, err := os.ReadDir(parent)
	if err != nil {
		return nil, err
	}
	for _, other := range others {
		if abandoned, err := lockDir(filepath.Join(parent, other.Name()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			_ = abandoned.close() // the next start tries again
		}
	}
	path, err := os.MkdirTemp(parent, "")
	if err != nil {
		return nil, err
	}
	return lockDir(path, syscall.LOCK_EX)
}

func lockDir(path string, how int) (*stateDir, error) {
	lock, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), how); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &stateDir{path, lock}, nil
}

func (d *stateDir) close() error { return errors.Join(run.RemoveDir(d.path), d.lock.Close()) }
