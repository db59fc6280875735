package hub

// Bell is a Waker for a goroutine that waits on it.
type Bell chan struct{}

// NewBell returns a Bell that remembers one wake.
func NewBell() Bell { return make(Bell, 1) }

// Wake implements [Waker].
func (b Bell) Wake() {
	select {
	case b <- struct{}{}:
	default:
	}
}
