package larkpal

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/gorilla/mux"

	"github.com/larkpal/larkpal/adapters/feishu"
	"github.com/larkpal/larkpal/adapters/feishu/rest"
	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/locale"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// FeishuConfig is the part of a [Config] for the Feishu bot and login.
// docs/feishu.md explains each variable.
type FeishuConfig struct {
	LarkAppID     string `env:"LARK_APP_ID"`
	LarkAppSecret string `env:"LARK_APP_SECRET"`
	LarkDomain    string `env:"LARK_DOMAIN" envDefault:"feishu"`
	LarkLanguage  string `env:"LARK_LANGUAGE"`

	LarkEventMode         string `env:"LARK_EVENT_MODE" envDefault:"websocket"`
	LarkVerificationToken string `env:"LARK_VERIFICATION_TOKEN"`
	LarkEncryptKey        string `env:"LARK_ENCRYPT_KEY"`

	LarkAdmins         string `env:"LARK_ADMINS"`
	LarkAllowedUsers   string `env:"LARK_ALLOWED_USERS"`
	LarkAllowedChats   string `env:"LARK_ALLOWED_CHATS"`
	LarkAllowedTenants string `env:"LARK_ALLOWED_TENANTS"`

	// LarkTiming is for tests against a Feishu whose time runs faster.
	LarkTiming feishu.Timing `env:"-"`
}

func (c *FeishuConfig) hasFeishu() bool { return c.LarkAppID != "" || c.LarkAppSecret != "" }

func (c *Config) feishuSettings() (feishu.Settings, error) {
	s := feishu.Settings{
		App:     rest.App{ID: c.LarkAppID, Secret: c.LarkAppSecret},
		Webhook: c.LarkEventMode == "webhook", VerificationToken: c.LarkVerificationToken, EncryptKey: c.LarkEncryptKey,
		Access: feishu.Access{
			Tenants: splitSetting(c.LarkAllowedTenants, commaOrSpace), Users: splitSetting(c.LarkAllowedUsers, commaOrSpace),
			Groups: splitSetting(c.LarkAllowedChats, commaOrSpace), Admins: splitSetting(c.LarkAdmins, commaOrSpace),
		},
		Language: locale.English, ConsoleURL: c.URL(), Timing: c.LarkTiming,
	}
	switch base := strings.TrimRight(c.LarkDomain, "/"); strings.ToLower(base) {
	case "feishu":
		s.App.OpenURL, s.App.AccountsURL, s.Language = "https://open.feishu.cn", "https://accounts.feishu.cn", locale.Chinese
	case "lark":
		s.App.OpenURL, s.App.AccountsURL = "https://open.larksuite.com", "https://accounts.larksuite.com"
	default:
		s.App.OpenURL, s.App.AccountsURL = base, base
	}
	if s.FixedLanguage = c.LarkLanguage != ""; s.FixedLanguage {
		s.Language = locale.Language(c.LarkLanguage)
	}

	var errs faults
	require := errs.require
	// An id of another kind would match nobody, in silence.
	allBegin := func(ids []string, prefix string) bool {
		return !slices.ContainsFunc(ids, func(id string) bool { return !strings.HasPrefix(id, prefix) })
	}
	require(s.App.ID != "" && s.App.Secret != "", "LARK_APP_ID and LARK_APP_SECRET must both be set, or neither")
	require(strings.HasPrefix(originOf(s.App.OpenURL), "http"), "LARK_DOMAIN must be feishu, lark or a base URL")
	require(s.Language == locale.Chinese || s.Language == locale.English, "LARK_LANGUAGE must be zh or en")
	require(s.Webhook || c.LarkEventMode == "websocket", "LARK_EVENT_MODE must be websocket or webhook")
	require(!s.Webhook || s.VerificationToken+s.EncryptKey != "", "LARK_EVENT_MODE=webhook needs LARK_VERIFICATION_TOKEN or LARK_ENCRYPT_KEY")
	require(allBegin(s.Access.Admins, "ou_"), "LARK_ADMINS must list open ids, which begin with ou_")
	require(allBegin(s.Access.Users, "ou_"), "LARK_ALLOWED_USERS must list open ids, which begin with ou_")
	require(allBegin(s.Access.Groups, "oc_"), "LARK_ALLOWED_CHATS must list chat ids, which begin with oc_")
	return s, errors.Join(errs...)
}

func (s *Server) startFeishu(ctx context.Context, cfg *Config) error {
	if !cfg.hasFeishu() {
		s.offerSignIn(nil)
		return nil
	}
	settings, err := cfg.feishuSettings()
	if err != nil {
		return err
	}
	if len(settings.Access.Admins) == 0 {
		s.log.InfoContext(ctx, noFeishuAdmins)
	}
	s.bot = feishu.New(feishu.Config{
		Settings: settings, Hub: s.hub, Runs: s.runs, Store: s.store, SignIns: s.store, Agents: s.publishedAgents,
		Toll:  func(id auth.Identity) run.Toll { return s.limits.Toll(auth.Caller{Identity: id}, nil) },
		Grace: cfg.ShutdownGrace, Log: s.log,
	})
	s.onClose(s.bot.Close)
	s.apis = append(s.apis, s.bot.Mount)
	s.offerSignIn(new(feishu.LoginPath))
	return nil
}

const noFeishuAdmins = "LARK_ADMINS is empty, so nobody can publish agents for the Feishu bot's /agent: its users are not of the operator's tenant"

func (s *Server) publishedAgents(ctx context.Context, tenant string) ([]feishu.Agent, error) {
	page, err := s.agents.List(ctx, catalog.Scope{Tenant: tenant}, catalog.Query{Size: feishu.MaxAgents, SortBy: catalog.ByName})
	agents := make([]feishu.Agent, len(page.Items))
	for i, a := range page.Items {
		agents[i] = feishu.Agent{ID: a.ID, Name: a.Spec.Name}
	}
	return agents, err
}

// offerSignIn tells the console where the Feishu login starts, if there is one.
func (s *Server) offerSignIn(feishuPath *string) {
	s.apis = append(s.apis, func(router *mux.Router) {
		router.HandleFunc("/api/chat/sign-in", func(w http.ResponseWriter, _ *http.Request) {
			api.WriteJSON(w, http.StatusOK, map[string]*string{"feishu": feishuPath})
		}).Methods(http.MethodGet)
	})
}

func (s *Server) bindChat(ctx context.Context, chat string) (protocol.User, string, error) {
	if s.bot == nil {
		return protocol.User{}, "", protocol.Errorf(protocol.CodeInvalid, "chatId needs the Feishu bot, which is off")
	}
	return s.bot.BindChat(ctx, chat)
}
