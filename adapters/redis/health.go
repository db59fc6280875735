package redis

import (
	"context"
	_ "embed" // for the scripts
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/larkpal/larkpal/hub"
)

const (
	beatInterval = time.Second
	// nodeLife is how long after its last heartbeat a node counts as alive.
	nodeLife = 10 * time.Second
)

var (
	//go:embed lua/beat.lua
	beatSource string
	beatScript = goredis.NewScript(beatSource)
)

// health is what the heartbeat knows about Redis.
type health struct {
	down    atomic.Bool
	doubted hub.Bell // asks for a heartbeat now
}

func (b *Broker) keepBeating() {
	ticker := time.NewTicker(beatInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-b.health.doubted:
		case <-b.ctx.Done():
			return
		}
		err := b.renew()
		if b.ctx.Err() != nil {
			return
		}
		if b.setHealth(err); err == nil {
			b.payOwed()
		}
		hub.Sleep(b.ctx, retryDelay)
		if err != nil {
			b.doubt()
		}
	}
}

// renew tells Redis that this node lives.
func (b *Broker) renew() error {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	joined, err := b.beat(ctx)
	if err != nil {
		return err
	}
	if joined {
		// The others have stopped counting this node. Rewatched has the hub announce it again.
		b.breakLinks()
	}
	return nil
}

// beat reports whether Redis had taken this node for dead, or had never heard of it.
func (b *Broker) beat(ctx context.Context) (joined bool, err error) {
	return beatScript.Run(ctx, b.client, []string{b.names.nodes()}, b.id, nodeLife.Seconds()).Bool()
}

// leave spares the other nodes the wait for nodeLife to pass.
func (b *Broker) leave() {
	if !b.health.down.Load() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		b.client.ZRem(ctx, b.names.nodes(), b.id)
	}
}

func (b *Broker) setHealth(err error) {
	down := err != nil
	switch was := b.health.down.Swap(down); {
	case down && !was:
		b.log.Warn("Redis is unavailable; nodes follow each other through the database", "error", err)
	case was && !down:
		b.log.Info("Redis is available again")
	}
}

// doubt follows a failure. It brings the next heartbeat forward, and has a cluster
// client find out in the background which master serves each slot.
func (b *Broker) doubt() {
	b.health.doubted.Wake()
	if b.cluster != nil {
		b.cluster.ReloadState(b.ctx)
	}
}
