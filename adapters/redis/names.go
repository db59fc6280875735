package redis

import (
	"errors"
	"net/url"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/larkpal/larkpal/protocol"
)

// names is the prefix of keys and channels, and makes the rest of each.
// In a cluster, names that have the same text in braces are in the same slot.
type names string

func newNames(prefix string, client goredis.UniversalClient) (names, error) {
	if strings.ContainsAny(prefix, "{}") {
		return "", errors.New("the prefix must not contain braces")
	}
	// Databases keep keys apart, but they share all channels.
	if single, ok := client.(*goredis.Client); ok && single.Options().DB != 0 {
		prefix += "db" + strconv.Itoa(single.Options().DB) + ":"
	}
	return names(prefix), nil
}

// ofUser escapes colons and braces, so that no two users have a name in common.
func (n names) ofUser(u protocol.User, kind, id string) string {
	return string(n) + "{" + url.QueryEscape(u.Tenant) + ":" + url.QueryEscape(u.OpenID) + "}:" + kind + id
}

// events is the channel of a user's events.
func (n names) events(u protocol.User) string { return n.ofUser(u, "events", "") }

// replayLog is a stream whose entry ids are the numbers of a run's events.
func (n names) replayLog(u protocol.User, run string) string { return n.ofUser(u, "run:", run) }

// presence is a hash of each broker's record of a user's connections.
func (n names) presence(u protocol.User) string { return n.ofUser(u, "presence", "") }

// signals is the channel of what needs a node's attention.
func (n names) signals(node string) string { return string(n) + "signals:" + node }

// count is a number that expires.
func (n names) count(name string) string { return string(n) + "count:" + name }

// nodes is a sorted set of brokers, scored by when each is to be taken for dead.
func (n names) nodes() string { return string(n) + "{nodes}" }
