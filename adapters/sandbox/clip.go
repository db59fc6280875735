package sandbox

import (
	"fmt"
	"strings"
)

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
