package feishu

import (
	"context"
	"errors"
	"fmt"

	"github.com/larkpal/larkpal/adapters/feishu/card"
	"github.com/larkpal/larkpal/adapters/feishu/rest"
)

// Check tries the app out, without sending anyone a message. It reports each thing
// that it has tried, with what it found or else with an error that says what to fix.
func Check(ctx context.Context, s Settings, report func(what, found string, err error)) {
	api := rest.New(s.App, s.Timing.orReal().Second)
	defer api.Close()
	check := func(what, found string, err error, fix string) bool {
		if refusal, ok := errors.AsType[*rest.Error](err); ok {
			err = fmt.Errorf("%w (%s)", err, refusal.Message)
		}
		if err != nil && rest.FaultOf(err) == rest.Passing {
			fix = "Check that " + s.App.OpenURL + " can be reached from here. " + fix
		}
		if err != nil {
			err = fmt.Errorf("%w\n%s", err, fix)
		}
		report(what, found, err)
		return err == nil
	}
	if !check("Feishu credentials", s.App.ID, api.Authenticate(ctx), "Copy LARK_APP_ID and LARK_APP_SECRET from the app's Credentials page, and set LARK_DOMAIN=lark for a Lark app.") {
		return
	}
	bot, err := api.Bot(ctx)
	check("Feishu bot", bot.Name, err, "Add the Bot feature to the app, and publish a version.")

	_, err = api.CreateCard(ctx, card.Style{}.Notice("larkpal doctor"))
	check("Feishu cards", "can stream", err, "Grant the scope cardkit:card:write, and publish a version.")

	if s.Webhook {
		report("Feishu events", "the app must send events and callbacks to "+s.ConsoleURL+webhookPath, nil)
	} else {
		check("Feishu events", "by long connection; the app must subscribe to "+messageEvent+" and "+clickEvent, api.CheckConnection(ctx),
			"Long connections are for custom apps only. Check LARK_DOMAIN, or set LARK_EVENT_MODE=webhook.")
	}

	tenant, err := api.Tenant(ctx)
	check("Feishu tenant", fmt.Sprintf("%s; for the login, the app must list the redirect URL %s", tenant, s.ConsoleURL+callbackPath), err,
		"Grant the scope tenant:tenant:readonly, and publish a version.")
}
