package feishu

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/larkpal/larkpal/adapters/feishu/ledger"
	"github.com/larkpal/larkpal/adapters/feishu/rest"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/hub/locale"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// loginCookie holds a login's state and PKCE verifier, so that any node can end it, but only for the browser that began it.
	loginCookie = "larkpal_feishu_login"
	loginLife   = 10 * time.Minute
)

var (
	errLoginExpired = protocol.Errorf(protocol.CodeUnauthenticated, "the Feishu login has expired, or was begun in another browser")
	errLoginDenied  = protocol.Errorf(protocol.CodeUnauthenticated, "the Feishu login was declined")
	errLoginFailed  = protocol.Errorf(protocol.CodeUnavailable, "the Feishu login failed; the server's log says why")
)

func (b *Bot) beginLogin(w http.ResponseWriter, r *http.Request) {
	// The cookie must be set where the browser comes back. A proxy may rewrite Host, so it is sent there only once.
	if console, _ := url.Parse(b.cfg.ConsoleURL); r.Host != console.Host && !r.URL.Query().Has("public") {
		redirect(w, r, b.cfg.ConsoleURL+LoginPath+"?public")
		return
	}
	state, verifier := rand.Text(), rand.Text()+rand.Text()
	challenge := sha256.Sum256([]byte(verifier))
	b.setLoginCookie(w, state+"."+verifier, int(loginLife.Seconds()))
	redirect(w, r, b.api.AuthorizeURL(b.cfg.ConsoleURL+callbackPath, state, base64.RawURLEncoding.EncodeToString(challenge[:])))
}

func (b *Bot) setLoginCookie(w http.ResponseWriter, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: loginCookie, Value: value, Path: "/", MaxAge: seconds,
		HttpOnly: true, Secure: strings.HasPrefix(b.cfg.ConsoleURL, "https:"), SameSite: http.SameSiteLaxMode,
	})
}

func redirect(w http.ResponseWriter, r *http.Request, to string) {
	w.Header().Set("Cache-Control", "no-store")
	http.Redirect(w, r, to, http.StatusFound)
}

func (b *Bot) endLogin(w http.ResponseWriter, r *http.Request) {
	language := locale.Preferred(r.Header.Get("Accept-Language"))
	code, err := b.logIn(r, language)
	outcome := url.Values{"code": {code}}
	if err != nil {
		b.cfg.Log.InfoContext(r.Context(), "a Feishu login failed", "error", err)
		outcome = url.Values{"error": {language.Explain(protocol.Public(errors.Join(err, errLoginFailed)))}}
	}
	b.setLoginCookie(w, "", -1)
	redirect(w, r, b.cfg.ConsoleURL+"/#"+strings.ReplaceAll(outcome.Encode(), "+", "%20"))
}

// logIn returns a sign-in code for whoever Feishu has sent back.
func (b *Bot) logIn(r *http.Request, language locale.Language) (string, error) {
	ctx, query := r.Context(), r.URL.Query()
	cookie, err := r.Cookie(loginCookie)
	if err != nil {
		return "", errLoginExpired
	}
	state, verifier, _ := strings.Cut(cookie.Value, ".")
	switch {
	case state == "" || !equal(state, query.Get("state")):
		return "", errLoginExpired
	case query.Get("code") == "":
		return "", errLoginDenied
	}
	person, err := b.api.Redeem(ctx, query.Get("code"), b.cfg.ConsoleURL+callbackPath, verifier)
	if err != nil {
		return "", err
	}
	id, err := b.admit(ctx, person, language)
	if err != nil {
		return "", err
	}
	return auth.NewSignInCode(ctx, b.cfg.SignIns, id)
}

// admit returns the identity that the bot knows a person by. It gives them a seat, so that approvals can reach them.
func (b *Bot) admit(ctx context.Context, person rest.Person, language locale.Language) (auth.Identity, error) {
	id := b.cfg.Access.identity(protocol.User{Tenant: person.Tenant, OpenID: person.OpenID}, person.UserID)
	place := ledger.Place{User: id.User()}
	guest, err := b.vet(ctx, place)
	if err != nil {
		return id, fmt.Errorf("%s of %s: %w", id.OpenID, id.TenantKey, err)
	}
	_, err = b.cfg.Store.UpdateSeat(ctx, place, func(s *ledger.Seat) { s.Guest, s.Language = guest, cmp.Or(s.Language, language) })
	return id, err
}
