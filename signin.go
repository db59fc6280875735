package larkpal

import (
	"context"

	"github.com/larkpal/larkpal/http/auth"
)

// Token returns a chat token that a server with this configuration accepts.
func Token(cfg Config, id auth.Identity) (auth.Token, error) {
	secrets, err := cfg.secrets()
	if err != nil {
		return auth.Token{}, err
	}
	return auth.New(secrets.api, secrets.signing, cfg.TokenLife, nil).Issue(id)
}

// SignInLink returns a link that signs one browser in to the console of a server
// with this configuration. The server need not be running yet.
func SignInLink(ctx context.Context, cfg Config, id auth.Identity) (string, error) {
	db, err := cfg.openStore(ctx)
	if err != nil {
		return "", err
	}
	defer db.Close()
	code, err := auth.NewSignInCode(ctx, db, id)
	if err != nil {
		return "", err
	}
	return cfg.URL() + "/#code=" + code, nil
}
