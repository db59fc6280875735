package redis

import (
	"context"
	_ "embed" // for the script
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	goredis "github.com/redis/go-redis/v9"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

var (
	//go:embed lua/presence.lua
	presenceSource string
	presenceScript = newScript(presenceSource)
)

// SyncPresence implements [hub.Broker]. A record counts while its node has a
// heartbeat, so a death costs no writes for each user.
func (b *Broker) SyncPresence(ctx context.Context, local map[protocol.User]protocol.Presence) (map[protocol.User]protocol.Presence, error) {
	if b.health.down.Load() {
		return nil, ErrUnavailable
	}
	users := slices.Collect(maps.Keys(local))
	calls := make([]*call, len(users))
	for i, user := range users {
		var record []byte
		if len(local[user]) > 0 {
			record, _ = json.Marshal(local[user]) // a map of numbers has a JSON form
		}
		calls[i] = &call{keys: []any{b.names.presence(user)}, args: []any{b.id, hub.PresenceAge.Seconds(), record}}
	}
	nodes := goredis.NewStringSliceCmd(ctx, "zrange", b.names.nodes(), 0, -1)
	presenceScript.run(ctx, b.client.Pipeline(), calls, nodes)
	if err := nodes.Err(); err != nil {
		return nil, fmt.Errorf("list live nodes: %w", err)
	}
	totals := make(map[protocol.User]protocol.Presence, len(users))
	for i, user := range users {
		others, err := calls[i].reply.StringSlice()
		if err != nil {
			return nil, fmt.Errorf("sync presence: %w", err)
		}
		totals[user] = b.sumPresence(local[user], others, nodes.Val())
	}
	return totals, nil
}

// sumPresence adds up own and those of others, pairs of broker and record, that are alive.
func (b *Broker) sumPresence(own protocol.Presence, others, alive []string) protocol.Presence {
	total := protocol.Presence{}
	maps.Copy(total, own)
	for pair := range slices.Chunk(others, 2) {
		if !slices.Contains(alive, pair[0]) {
			continue
		}
		var record protocol.Presence
		if json.Unmarshal([]byte(pair[1]), &record) != nil {
			b.metrics.malformed.Inc()
			continue
		}
		for channel, n := range record {
			total[channel] += n
		}
	}
	return total
}
