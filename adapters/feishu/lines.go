package feishu

import (
	"context"
	"maps"

	"github.com/larkpal/larkpal/adapters/feishu/ledger"
)

// lines makes the deliveries of each place appear in the order in which they joined.
// It holds a context that ends with the last one's turn. It is not safe for concurrent use.
type lines map[ledger.Place]context.Context

// turn is a delivery's position in its line.
type turn struct {
	ahead context.Context // nil for the first
	// pass lets the next delivery begin. It may be called again.
	pass func()
}

// join returns a turn that lasts until it is passed, or ctx ends.
func (l lines) join(ctx context.Context, place ledger.Place) turn {
	t := turn{ahead: l[place]}
	l[place], t.pass = context.WithCancel(ctx)
	return t
}

// prune forgets the lines that are empty.
func (l lines) prune() {
	maps.DeleteFunc(l, func(_ ledger.Place, last context.Context) bool { return last.Err() != nil })
}

func (t turn) await() {
	if t.ahead != nil {
		<-t.ahead.Done()
	}
}
