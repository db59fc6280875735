package auth

import (
	"cmp"
	"strings"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// Identity is who a token belongs to. Its JSON is both the token's claims and the request for one.
type Identity struct {
	TenantKey string `json:"tenantKey"`
	OpenID    string `json:"openId"`
	UserID    string `json:"userId,omitempty"`
	Role      Role   `json:"role,omitempty"` // empty is RoleUser
}

// Role is what someone may do in their tenant.
type Role string

// A user chats with what is published. An admin also sets that up.
const (
	RoleUser  Role = "user"
	RoleAdmin Role = "admin"
)

// IsAdmin reports whether the identity manages its tenant.
func (id Identity) IsAdmin() bool { return id.Role == RoleAdmin }

// IsOperator reports whether the identity may start processes on the host.
func (id Identity) IsOperator() bool { return id.IsAdmin() && id.TenantKey == Operator.TenantKey }

// manages reports whether the identity manages the API keys of a tenant.
func (id Identity) manages(tenant string) bool {
	return id.IsOperator() || id.IsAdmin() && id.TenantKey == tenant
}

// Operator is the person who runs the server.
var Operator = Identity{TenantKey: "default", OpenID: "operator", Role: RoleAdmin}

// User returns the part of the identity that owns data.
func (id Identity) User() protocol.User {
	return protocol.User{Tenant: id.TenantKey, OpenID: id.OpenID}
}

func (id Identity) check() error {
	if strings.TrimSpace(id.TenantKey) == "" || strings.TrimSpace(id.OpenID) == "" {
		return protocol.Errorf(protocol.CodeInvalid, "tenantKey and openId are required")
	}
	if id.Role != "" && id.Role != RoleUser && id.Role != RoleAdmin {
		return protocol.Errorf(protocol.CodeInvalid, "a role is admin or user")
	}
	return cmp.Or(run.CheckName("tenantKey", id.TenantKey), run.CheckName("openId", id.OpenID), run.CheckName("userId", id.UserID))
}
