// Package limit keeps the rate limits.
//
// A bucket's minute begins with its first use. An API key has a bucket for its calls,
// and shares one for each agent, workflow and knowledge base with its tenant's other
// keys. A person has a bucket of each kind alone.
package limit

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/budget"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const (
	period = time.Minute
	// A node takes a thousandth of a high limit from the Counter at a time, and at most maxBatch,
	// so that a bucket which allows a flood does not pass it on.
	batchShare, maxBatch = 1000, 100
)

// Headers are those of a limited answer. They are set as spelt here, which is not how net/http would.
var Headers = [...]string{"X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset"}

// Counter counts for all nodes. It fails quickly when it is away.
type Counter interface {
	// Count adds n to a count, or as much as keeps it within most. A count lasts for a period from its first use.
	Count(ctx context.Context, name string, n, most int, period time.Duration) (added, used int, left time.Duration, err error)
	// Uncount takes one off a count that still lasts.
	Uncount(ctx context.Context, name string) error
}

// Limiter is safe for concurrent use.
type Limiter struct {
	rates  Rates
	shared Counter
	local  memory
}

// New returns a Limiter. Without a Counter it counts for this node alone.
func New(rates Rates, shared Counter) *Limiter {
	return &Limiter{rates: rates, shared: shared, local: memory{windows: map[bucket]window{}}}
}

type bucket struct {
	limit           Kind
	tenant, subject string
}

func (b bucket) String() string {
	return string(b.limit) + ":" + url.QueryEscape(b.tenant) + ":" + url.QueryEscape(b.subject)
}

// Admit tells the budget whose call this is, and charges for it. Here and below the header,
// unless it is nil, is kept describing the bucket that has the least left.
func (l *Limiter) Admit(ctx context.Context, caller auth.Caller, header http.Header) error {
	if caller.Credential == auth.BySecret {
		budget.Trust(ctx)
	} else if err := budget.Identify(ctx, caller.User()); err != nil {
		return err
	}
	_, _, err := l.take(ctx, caller, header, API, caller.Key)
	return err
}

// Charge is for the use of an agent, a workflow or a knowledge base by a request that is
// about to be carried out. If it then is not, call refund, since others may share the bucket.
func (l *Limiter) Charge(ctx context.Context, caller auth.Caller, header http.Header, kind Kind, id string) (refund func(), err error) {
	shown := header.Clone()
	charged, ends, err := l.take(ctx, caller, header, kind, id)
	if err != nil {
		return nil, err
	}
	return func() {
		if !time.Now().Before(ends) {
			return
		}
		if l.local.giveBack(charged); l.shared != nil {
			_ = l.shared.Uncount(ctx, charged.String()) // if it is away, the local count holds
		}
		if header != nil {
			for _, name := range Headers {
				header[name] = shown[name]
			}
		}
	}, nil
}

// Toll returns what charges a caller for a prompt, or for the execution of a workflow.
func (l *Limiter) Toll(caller auth.Caller, header http.Header) run.Toll {
	return func(ctx context.Context, options protocol.Options) (func(), error) {
		if options.Workflow != "" {
			return l.Charge(ctx, caller, header, Workflow, options.Workflow)
		}
		return l.Charge(ctx, caller, header, Chat, cmp.Or(options.Agent, run.DefaultAgent))
	}
}

// isPerson is false for a token that was given for a user's key, which would otherwise be a way round
// the key's limits. Those never held an admin, who can make more keys and copy an agent.
func isPerson(caller auth.Caller) bool {
	return caller.Credential == auth.ByToken && (caller.Key == "" || caller.IsAdmin())
}

// take returns the bucket that it has charged, if any, and when that one's minute ends.
func (l *Limiter) take(ctx context.Context, caller auth.Caller, header http.Header, kind Kind, subject string) (bucket, time.Time, error) {
	from := bucket{kind, caller.TenantKey, subject}
	if isPerson(caller) {
		from.limit, from.subject = personal+kind, caller.OpenID
	}
	most := l.rates[from.limit]
	if most == 0 || caller.Credential == auth.BySecret {
		return bucket{}, time.Time{}, nil
	}
	now := time.Now()
	w, allowed := l.count(ctx, from, most, now)
	if header != nil {
		describe(header, most, w)
	}
	if allowed {
		return from, w.ends, nil
	}
	wait := max(1, int(math.Ceil(w.ends.Sub(now).Seconds())))
	refusal := protocol.Errorf(protocol.CodeTooMany, "the rate limit %q of %d a minute has been reached; try again in %d s", from.limit, most, wait)
	refusal.RetryAfter = wait
	return from, w.ends, refusal
}

func describe(header http.Header, most int, w window) {
	remaining := max(most-w.used+w.reserved, 0)
	if shown := header[Headers[1]]; shown != nil {
		if fewer, _ := strconv.Atoi(shown[0]); fewer < remaining {
			return
		}
	}
	values := []string{strconv.Itoa(most), strconv.Itoa(remaining), strconv.FormatInt(w.ends.Add(time.Second-1).Unix(), 10)}
	for i, name := range Headers {
		header[name] = values[i : i+1 : i+1]
	}
}

func (l *Limiter) count(ctx context.Context, b bucket, most int, now time.Time) (window, bool) {
	if l.shared == nil {
		return l.local.take(b, most, now)
	}
	if w, ok := l.local.takeReserved(b, now); ok {
		return w, true
	}
	added, used, left, err := l.shared.Count(ctx, b.String(), min(max(most/batchShare, 1), maxBatch), most, period)
	if err != nil {
		return l.local.take(b, most, now)
	}
	return l.local.learn(b, window{used: used, reserved: max(added-1, 0), ends: now.Add(left)}, now), added > 0
}
