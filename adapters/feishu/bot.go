// Package feishu makes a Feishu or Lark bot a channel of the hub, and logs its users in to the console.
//
// Any node takes events. It stores a message as a letter and acknowledges it, and
// answers a click by itself. One node at a time, the speaker, reads the letters and
// writes to Feishu, which gives each card one writer and the app one budget. All
// that the speaker owes is in the [ledger], so the next one goes on from there.
package feishu

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/larkpal/larkpal/adapters/feishu/card"
	"github.com/larkpal/larkpal/adapters/feishu/ledger"
	"github.com/larkpal/larkpal/adapters/feishu/rest"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/locale"
	"github.com/larkpal/larkpal/hub/run"
)

// Settings are the operator's choices.
type Settings struct {
	App rest.App
	// Webhook takes events at /hooks/feishu instead of by long connection. It needs one of the two secrets.
	Webhook                       bool
	VerificationToken, EncryptKey string

	Access Access
	// Language is the bot's with everyone, if FixedLanguage is set. Otherwise it is so until they write.
	Language      locale.Language
	FixedLanguage bool
	// ConsoleURL is where a browser finds the server.
	ConsoleURL string
	Timing     Timing
}

// Timing lets a test shorten what Feishu measures. A zero field is as Feishu has it.
type Timing struct {
	// Second is the unit of rate limits, and of the pauses between attempts.
	Second time.Duration
	// StreamingWindow is how long a card streams.
	StreamingWindow time.Duration
}

func (t Timing) orReal() Timing {
	return Timing{cmp.Or(t.Second, time.Second), cmp.Or(t.StreamingWindow, 10*time.Minute)}
}

// MaxAgents is the most that /agent offers.
const MaxAgents = 100

// Agent is one that /agent offers.
type Agent struct{ ID, Name string }

// Config is what a Bot is made of. All fields are required.
type Config struct {
	Settings
	Hub     *hub.Hub
	Runs    *run.Manager
	Store   ledger.Store
	SignIns auth.SignInStore
	// Agents returns a tenant's published agents.
	Agents func(ctx context.Context, tenant string) ([]Agent, error)
	// Toll returns what charges someone for a prompt.
	Toll func(auth.Identity) run.Toll
	// Grace is how long Close may wait for the cards that are being written.
	Grace time.Duration
	Log   *slog.Logger
}

// Bot is one node's share of the bot. It is safe for concurrent use.
type Bot struct {
	cfg Config
	api *rest.Client

	// self and tenant ask Feishu for the bot's open id and the app's tenant key, when they are first needed.
	self, tenant func(context.Context) (string, error)

	speaker    atomic.Pointer[string] // the node, as last heard
	letterBell hub.Bell
	loads      *semaphore.Weighted

	stop    context.CancelFunc
	workers sync.WaitGroup
}

// New starts the bot, which must be closed. It does not wait for Feishu.
func New(cfg Config) *Bot {
	cfg.Timing = cfg.Timing.orReal()
	b := &Bot{cfg: cfg, api: rest.New(cfg.App, cfg.Timing.Second), letterBell: hub.NewBell(), loads: semaphore.NewWeighted(maxLoads)}
	b.tenant = remembered(b.api.Tenant)
	b.self = remembered(func(ctx context.Context) (string, error) {
		self, err := b.api.Bot(ctx)
		return self.OpenID, err
	})
	cfg.Hub.OnSignal(func(id string) {
		if id == letterSignal {
			b.letterBell.Wake()
		}
	})
	ctx, stop := context.WithCancel(context.Background())
	b.stop = stop
	b.workers.Go(func() { b.standForSpeaker(ctx) })
	if !cfg.Webhook {
		b.workers.Go(func() { b.listen(ctx) })
	}
	return b
}

// Close stops the bot. What it has not delivered is left to the next speaker.
func (b *Bot) Close() error {
	b.stop()
	b.workers.Wait()
	b.api.Close()
	return nil
}

// remembered returns ask, which after its first success gives that answer.
func remembered(ask func(context.Context) (string, error)) func(context.Context) (string, error) {
	var known atomic.Pointer[string]
	return func(ctx context.Context) (string, error) {
		if answer := known.Load(); answer != nil {
			return *answer, nil
		}
		answer, err := ask(ctx)
		if err == nil {
			known.Store(&answer)
		}
		return answer, err
	}
}

// voice returns the language in which to speak to someone who last used the given one, if any.
func (b *Bot) voice(theirs locale.Language) card.Voice {
	if b.cfg.FixedLanguage || theirs == "" {
		return card.Voice(b.cfg.Language)
	}
	return card.Voice(theirs)
}

// backoff is the pause after some failures in a row: from one second to about half a minute.
func (b *Bot) backoff(failures int) time.Duration { return b.cfg.Timing.Second << min(failures, 5) }
