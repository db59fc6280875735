package larkpal

import (
	"context"
	"net/http"

	"github.com/gorilla/mux"

	"github.com/larkpal/larkpal/http/api"
)

// FeishuConfig is the part of a [Config] for the Feishu bot and login.
type FeishuConfig struct{}

func (s *Server) startFeishu(context.Context, *Config) error {
	s.offerSignIn(nil)
	return nil
}

// offerSignIn tells the console where the Feishu login starts, if there is one.
func (s *Server) offerSignIn(feishuPath *string) {
	s.apis = append(s.apis, func(router *mux.Router) {
		router.HandleFunc("/api/chat/sign-in", func(w http.ResponseWriter, _ *http.Request) {
			api.WriteJSON(w, http.StatusOK, map[string]*string{"feishu": feishuPath})
		}).Methods(http.MethodGet)
	})
}
