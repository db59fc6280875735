package feishu

import (
	"time"

	"github.com/larkpal/larkpal/adapters/feishu/ledger"
	"github.com/larkpal/larkpal/adapters/feishu/rest"
)

const (
	// patience is how long a delivery that keeps failing is tried: as long as a card can be changed.
	patience = 14 * 24 * time.Hour
	// retriesInTurn is how often it is tried again before later ones go ahead, which takes half a minute.
	retriesInTurn = 5
)

// insist repeats write in ever plainer forms for as long as its content may be why Feishu refuses it.
func insist(form *ledger.Form, write func() error) error {
	for whole := *form; ; {
		err := write()
		switch fault := rest.FaultOf(err); {
		case fault == rest.Refused && form.Bare: // so it was not the content
			*form = whole
			return err
		case fault != rest.Audited && fault != rest.BadContent && fault != rest.Refused, form.Bare:
			return err
		case fault == rest.Audited && !form.Masked:
			form.Masked = true
		case fault != rest.Audited && !form.Plain:
			form.Plain = true
		default:
			form.Bare = true
		}
	}
}

// hopeless is for an error that is left after all plainer forms have been tried.
func hopeless(err error) bool {
	fault := rest.FaultOf(err)
	return fault == rest.Unreachable || fault == rest.BadContent || fault == rest.Audited
}

// pauseAfter returns the time until the next attempt. A refusal may last, and each
// call counts against the tenant's monthly quota, so its pauses grow to about an hour.
func (w *writer) pauseAfter(err error) time.Duration {
	if rest.FaultOf(err) == rest.Passing {
		return w.backoff(w.failures)
	}
	w.refusals++
	return w.cfg.Timing.Second << min(w.refusals-1, 12)
}
