package sandbox

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
)

const maxTail = 8 << 10

// Environment returns the few variables that every program needs.
func Environment(home, path string) []string {
	env := []string{"HOME=" + home, "PATH=" + path, "LANG=C.UTF-8"}
	if zone, ok := os.LookupEnv("TZ"); ok {
		env = append(env, "TZ="+zone)
	}
	return env
}

// StartPiped is [Start], and also returns the command's input and output. The caller closes the output.
func StartPiped(cmd *exec.Cmd) (p *Process, stdin io.WriteCloser, stdout io.ReadCloser, err error) {
	// Not StdoutPipe, which loses what is unread when the command exits.
	stdout, childs, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, err
	}
	defer childs.Close()
	cmd.Stdout = childs
	if stdin, err = cmd.StdinPipe(); err == nil {
		p, err = Start(cmd)
	}
	if err != nil {
		return nil, nil, nil, errors.Join(err, stdout.Close())
	}
	return p, stdin, stdout, nil
}

// Tail keeps the last 8 KiB of what a program writes. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	last []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = append(t.last, p...)
	t.last = t.last[max(0, len(t.last)-maxTail):]
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.last), ""))
}
