package feishu

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/larkpal/larkpal/adapters/feishu/ledger"
	"github.com/larkpal/larkpal/adapters/feishu/rest"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/protocol"
)

// Access says who may use the bot and the login.
type Access struct {
	// Tenants are allowed besides the app's own, and without asking Feishu which that is.
	Tenants []string
	// Users and Groups are the only ones allowed, unless the list is empty.
	Users, Groups []string
	// Admins manage their tenant, and need not be among the Users.
	Admins []string
}

// admits decides about a place. guest says that its user is not known to be of the app's tenant.
func (a Access) admits(p ledger.Place, guest bool) bool {
	listed := func(list []string, id string) bool { return len(list) == 0 || slices.Contains(list, id) }
	return (!guest || slices.Contains(a.Tenants, p.User.Tenant)) &&
		(listed(a.Users, p.User.OpenID) || a.isAdmin(p.User)) &&
		(p.Group == "" || listed(a.Groups, p.Group))
}

func (a Access) isAdmin(user protocol.User) bool { return slices.Contains(a.Admins, user.OpenID) }

// identity is who a user is to the rest of the server, in the bot and in the login alike.
func (a Access) identity(user protocol.User, userID string) auth.Identity {
	id := auth.Identity{TenantKey: user.Tenant, OpenID: user.OpenID, UserID: userID, Role: auth.RoleUser}
	if a.isAdmin(user) {
		id.Role = auth.RoleAdmin
	}
	return id
}

var errBarred = protocol.Errorf(protocol.CodeForbidden, "this Feishu account may not use this server")

// vet returns errBarred unless a place is admitted, and whether that is as a guest. Feishu is asked for
// the app's tenant, because nothing says whose an event's header names when the chat is external.
func (b *Bot) vet(ctx context.Context, p ledger.Place) (guest bool, err error) {
	if guest = slices.Contains(b.cfg.Access.Tenants, p.User.Tenant); !guest {
		own, err := b.tenant(ctx)
		if err != nil && rest.FaultOf(err) != rest.Passing {
			err = errors.Join(protocol.Errorf(protocol.CodeForbidden,
				"the app may not ask Feishu for its own tenant: the operator must grant it the scope tenant:tenant:readonly, or add %s to LARK_ALLOWED_TENANTS", p.User.Tenant), err)
		}
		if err != nil {
			return false, fmt.Errorf("learn the app's tenant: %w", err)
		}
		guest = p.User.Tenant != own
	}
	if !b.cfg.Access.admits(p, guest) {
		return false, errBarred
	}
	return guest, nil
}

func (b *Bot) logBarred(ctx context.Context, l ledger.Letter) {
	b.cfg.Log.InfoContext(ctx, "a Feishu message is outside the allow-lists", "tenant", l.Place.User.Tenant, "open_id", l.Place.User.OpenID, "chat", l.Chat)
}
