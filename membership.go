package larkpal

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/larkpal/larkpal/store"
)

// memberLife is how long a node that has died still counts as running.
const memberLife = 10 * time.Second

// join enters the node among the users of its database, unless it would
// disagree with one that is running. Only running nodes count, so secrets can be
// changed by stopping them all.
func (s *Server) join(ctx context.Context, cfg *Config) error {
	node, secrets := s.hub.Node(), s.secrets
	installation, err := s.store.Installation(ctx)
	if err != nil {
		return err
	}
	fingerprint := func(secret string) string {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(installation))
		return hex.EncodeToString(mac.Sum(nil))
	}
	terms := store.Terms{
		"LARKPAL_API_SECRET":      fingerprint(secrets.api),
		"LARKPAL_CHAT_JWT_SECRET": fingerprint(secrets.signing),
		"LARKPAL_ENCRYPTION_KEY":  fingerprint(string(secrets.encryption)),
		"LARKPAL_REDIS_URL":       strconv.FormatBool(cfg.RedisURL != ""), // nodes may reach one Redis by different names
		"LARKPAL_REDIS_PREFIX":    cfg.RedisPrefix,
	}
	// Joining comes before looking, so that of two nodes that start together at least one sees the other.
	renew := func(ctx context.Context) error { return s.store.Join(ctx, node, terms, memberLife) }
	if err := renew(ctx); err != nil {
		return err
	}
	s.onClose(func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), choreTimeout)
		defer cancel()
		_ = s.store.Leave(ctx, node) // or else the entry expires
		return nil
	})
	members, err := s.store.Members(ctx)
	if err != nil {
		return err
	}
	for _, other := range members {
		for _, name := range slices.Sorted(maps.Keys(terms)) {
			if theirs, ok := other[name]; ok && theirs != terms[name] {
				return fmt.Errorf("%s differs from that of another node on this database (one that has crashed counts for %s)", name, memberLife)
			}
		}
	}
	s.every(memberLife/3, renew)
	return nil
}
