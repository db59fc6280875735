package protocol

import (
	"crypto/rand"
	"strings"
)

// Prefixes of the ids that [NewID] makes.
const (
	ConversationPrefix = "conv_"
	RunPrefix          = "run_"
	RequestPrefix      = "req_"
	SocketPrefix       = "ws_"
	NodePrefix         = "node_"
	ApprovalPrefix     = "apr_"
	ToolCallPrefix     = "tc_"

	messagePrefix = "msg_"
	idLength      = 16 // base32, so 80 random bits
)

// NewID returns a random id that begins with prefix.
func NewID(prefix string) string {
	return prefix + strings.ToLower(rand.Text()[:idLength])
}

// IsID reports whether id has the form of NewID(prefix).
func IsID(prefix, id string) bool {
	rest, ok := strings.CutPrefix(id, prefix)
	return ok && len(rest) == idLength && strings.Trim(rest, "abcdefghijklmnopqrstuvwxyz234567") == ""
}

// Role says who wrote a message.
type Role string

// A run has one message of each role.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
)

// MessageID returns the id of a run's prompt or answer.
func MessageID(runID string, role Role) string {
	return messagePrefix + strings.TrimPrefix(runID, RunPrefix) + string(role[:1])
}

// ParseMessageID reverses [MessageID].
func ParseMessageID(id string) (runID string, role Role, ok bool) {
	rest, ok := strings.CutPrefix(id, messagePrefix)
	if !ok {
		return "", "", false
	}
	for _, role := range []Role{RoleUser, RoleAssistant} {
		if random, ok := strings.CutSuffix(rest, string(role[:1])); ok && IsID("", random) {
			return RunPrefix + random, role, true
		}
	}
	return "", "", false
}
