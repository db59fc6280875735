package feishu

import (
	"net/http"

	"github.com/gorilla/mux"

	"github.com/larkpal/larkpal/http/api"
)

// The bot's routes.
const (
	WebhookPath  = "/hooks/feishu"
	LoginPath    = "/api/chat/sign-in/feishu"
	CallbackPath = LoginPath + "/callback"
)

// Mount adds the login, and the webhook if events come that way.
func (b *Bot) Mount(router *mux.Router) {
	router.HandleFunc(LoginPath, b.beginLogin).Methods(http.MethodGet)
	router.HandleFunc(CallbackPath, b.endLogin).Methods(http.MethodGet)
	if b.cfg.Webhook {
		router.Handle(WebhookPath, api.Handle(b.cfg.Log, b.webhook)).Methods(http.MethodPost)
	}
}
