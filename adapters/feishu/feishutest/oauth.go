package feishutest

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
)

// Person is a user of Feishu.
type Person struct {
	OpenID string
	Tenant string // if not the app's
}

type grant struct {
	Person
	redirect, challenge string
}

// SetVisitor says who is at the login page. With nil, they decline.
func (s *Server) SetVisitor(who *Person) { s.locked(func() { s.visitor = who }) }

func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if query.Get("client_id") != AppID || query.Get("response_type") != "code" || query.Get("code_challenge_method") != "S256" {
		http.Error(w, "the client, the response type or the challenge method is wrong", http.StatusBadRequest)
		return
	}
	back := url.Values{"state": {query.Get("state")}}
	s.locked(func() {
		if s.visitor == nil {
			back.Set("error", "access_denied")
			return
		}
		back.Set("code", newID(""))
		s.grants[back.Get("code")] = grant{*s.visitor, query.Get("redirect_uri"), query.Get("code_challenge")}
	})
	http.Redirect(w, r, query.Get("redirect_uri")+"?"+back.Encode(), http.StatusFound)
}

// redeem has only the older path, since the newer refuses PKCE on live tenants.
func (s *Server) redeem(w http.ResponseWriter, r *http.Request) {
	var body map[string]string
	_ = json.NewDecoder(r.Body).Decode(&body) // or else it has no good field
	s.mu.Lock()
	defer s.mu.Unlock()
	g, known := s.grants[body["code"]]
	delete(s.grants, body["code"])
	verifier := body["code_verifier"]
	challenge := sha256.Sum256([]byte(verifier))
	if !known || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") ||
		body["grant_type"] != "authorization_code" || body["client_id"] != AppID || body["client_secret"] != AppSecret ||
		body["redirect_uri"] != g.redirect || len(verifier) < 43 || base64.RawURLEncoding.EncodeToString(challenge[:]) != g.challenge {
		writeJSON(w, http.StatusBadRequest, object{"code": 20003, "error": "invalid_grant", "error_description": "the code is not good"})
		return
	}
	token := newID("u-")
	s.people[token] = g.Person
	writeJSON(w, http.StatusOK, object{"code": 0, "access_token": token, "expires_in": 7200, "token_type": "Bearer"})
}

func (s *Server) userInfo(w http.ResponseWriter, r *http.Request) {
	var who Person
	if s.locked(func() { who = s.people[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")] }); who.OpenID == "" {
		writeAnswer(w, nil, refuse(20005))
		return
	}
	writeAnswer(w, data(object{"open_id": who.OpenID, "tenant_key": cmp.Or(who.Tenant, Tenant)}), nil)
}
