package budget

import (
	"io"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

const (
	// small is the size up to which a body is not counted, and so never refused.
	small = 32 << 10
	// shares is how many users it takes to fill a node.
	shares = 4
)

// Claim is the room that one body takes. It is for one goroutine, and must be released.
type Claim struct {
	budget  *Budget
	user    protocol.User
	trusted bool
	size    int
	held    int
}

// Claim returns an empty one, for what a user sends outside a request.
func (b *Budget) Claim(user protocol.User) *Claim { return &Claim{budget: b, user: user} }

// ReadAll counts bytes as they arrive, so a slow sender holds only what it has sent, and slows a hasty one.
// Without room it fails with a [protocol.Error].
func (c *Claim) ReadAll(body io.Reader) ([]byte, error) { return io.ReadAll(counter{body, c}) }

type counter struct {
	io.Reader
	claim *Claim
}

func (c counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if refusal := c.claim.grow(n); refusal != nil {
		return 0, refusal
	}
	if c.claim.size > small && !c.claim.trusted {
		c.claim.budget.pace.wait(c.claim.user, time.Duration(n)*time.Second/bytesPerSecond)
	}
	return n, err
}

// grow never refuses a body that is alone, whose size is for its route to bound.
// One that it refuses is released at once, so that of several which grow together, some get through.
func (c *Claim) grow(n int) error {
	if c.size += n; c.size <= small {
		return nil
	}
	b, more := c.budget, c.size-c.held
	exceeds := func(used, limit int) bool { return used > c.held && used+more > limit }
	b.mu.Lock()
	defer b.mu.Unlock()
	if exceeds(b.allBytes, b.limits.Bytes) || !c.trusted && exceeds(b.bytes[c.user], b.limits.Bytes/shares) {
		c.holdLocked(0)
		return busy(protocol.Errorf(protocol.CodeTooMany, "too many large requests are under way; try again shortly"))
	}
	c.holdLocked(c.size)
	return nil
}

// Release gives the room back. The Claim can be used again.
func (c *Claim) Release() {
	if c.size = 0; c.held > 0 {
		c.budget.mu.Lock()
		defer c.budget.mu.Unlock()
		c.holdLocked(0)
	}
}

func (c *Claim) holdLocked(n int) {
	if c.budget.allBytes += n - c.held; !c.trusted {
		c.budget.bytes.add(c.user, n-c.held)
	}
	c.held = n
}
