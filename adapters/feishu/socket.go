package feishu

import (
	"context"
	"encoding/json"
	"sync/atomic"

	larkevent "github.com/larksuite/oapi-sdk-go/v3/event"
	"github.com/larksuite/oapi-sdk-go/v3/event/dispatcher"
	"github.com/larksuite/oapi-sdk-go/v3/event/dispatcher/callback"
	"github.com/larksuite/oapi-sdk-go/v3/ws"

	"github.com/larkpal/larkpal/adapters/feishu/rest"
	"github.com/larkpal/larkpal/hub"
)

// listen keeps a long connection until ctx ends. The SDK reconnects, at the pace
// that Feishu sets, until it is refused; from there this goes on.
func (b *Bot) listen(ctx context.Context) {
	events := b.dispatcher()
	var client *ws.Client
	// A client that has been connected cannot start again. Each one leaks a goroutine, so any other is kept.
	var spent atomic.Bool
	connected := func() {
		spent.Store(true)
		b.cfg.Log.InfoContext(ctx, "connected to Feishu")
	}
	for failures := 0; ; failures++ {
		if spent.Swap(false) || client == nil {
			failures = 0
			client = ws.NewClient(b.cfg.App.ID, b.cfg.App.Secret,
				ws.WithDomain(b.cfg.App.OpenURL), ws.WithEventHandler(events), ws.WithLogger(rest.SDKLog{Logger: b.cfg.Log}),
				ws.WithOnReady(connected), ws.WithOnReconnected(connected),
				ws.WithOnError(func(err error) {
					b.cfg.Log.WarnContext(ctx, "no connection to Feishu; larkpal doctor may say why", "error", err)
				}),
			)
		}
		_ = client.Start(ctx) // its error has been logged
		if !hub.Sleep(ctx, b.backoff(failures)) {
			return
		}
	}
}

func (b *Bot) dispatcher() *dispatcher.EventDispatcher {
	take := func(ctx context.Context, payload []byte) (*clickAnswer, error) {
		var e envelope
		if err := json.Unmarshal(payload, &e); err != nil {
			return nil, err
		}
		answer, err := b.dispatch(ctx, &e)
		if err != nil {
			b.cfg.Log.WarnContext(ctx, "a Feishu event is left for its retry", "error", err)
		}
		return answer, err
	}
	return dispatcher.NewEventDispatcher("", "").
		OnCustomizedEvent(messageEvent, func(ctx context.Context, r *larkevent.EventReq) error {
			_, err := take(ctx, r.Body)
			return err
		}).
		OnP2CardActionTrigger(func(ctx context.Context, click *callback.CardActionTriggerEvent) (*clickAnswer, error) {
			return take(ctx, click.Body)
		})
}
