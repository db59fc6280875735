package feishu

import (
	"net/http"

	"github.com/gorilla/mux"

	"github.com/larkpal/larkpal/http/api"
)

// LoginPath is where a browser begins the login.
const LoginPath = "/api/chat/sign-in/feishu"

const (
	webhookPath  = "/hooks/feishu"
	callbackPath = LoginPath + "/callback"
)

// Mount adds the login, and the webhook if events come that way.
func (b *Bot) Mount(router *mux.Router) {
	router.HandleFunc(LoginPath, b.beginLogin).Methods(http.MethodGet)
	router.HandleFunc(callbackPath, b.endLogin).Methods(http.MethodGet)
	if b.cfg.Webhook {
		router.Handle(webhookPath, api.Handle(b.cfg.Log, b.webhook)).Methods(http.MethodPost)
	}
}
