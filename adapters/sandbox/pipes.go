package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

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

// Clip keeps the start and the end of what is written to it.
type Clip struct {
	Limit int // bytes

	head, tail []byte
	dropped    int
}

func (c *Clip) Write(p []byte) (int, error) {
	n := min(len(p), c.Limit/2-len(c.head))
	c.head, c.tail = append(c.head, p[:n]...), append(c.tail, p[n:]...)
	if excess := len(c.tail) - c.Limit/2; excess > 0 {
		c.tail, c.dropped = c.tail[excess:], c.dropped+excess
	}
	return len(p), nil
}

func (c *Clip) String() string { return c.join(string(c.head), string(c.tail)) }

// Lines is String without the lines that were cut, in which half of a secret would go unrecognised.
func (c *Clip) Lines() string {
	if c.dropped == 0 {
		return c.String()
	}
	head := string(c.head)
	_, tail, _ := strings.Cut(string(c.tail), "\n")
	return c.join(head[:max(strings.LastIndexByte(head, '\n'), 0)], tail)
}

func (c *Clip) join(head, tail string) string {
	if c.dropped > 0 {
		head += fmt.Sprintf("\n[%d bytes left out]\n", c.dropped)
	}
	return strings.TrimRight(head+tail, "\n")
}
