// Package redis joins the nodes of a hub through Redis 7 or later: a single
// server, servers under Sentinel, or a Redis Cluster.
//
// Each watched user has a sharded pub/sub channel, and each run a stream as its
// replay log. Nothing is retried or acknowledged, since the hub repairs what a run
// loses. A heartbeat tells other nodes that this one is alive, and tells this one
// whether Redis is: while it is not, events are dropped and requests fail at once.
package redis

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	goredis "github.com/redis/go-redis/v9"
	"golang.org/x/time/rate"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// patience is how long Redis may take to answer before it counts as away.
	patience = 2 * time.Second
	// retryDelay is the pause between attempts to get back what has broken.
	retryDelay = 250 * time.Millisecond
)

// ErrUnavailable is the answer to a request while Redis cannot be reached.
var ErrUnavailable = errors.New("redis is unavailable")

// Config says which Redis a Broker uses.
type Config struct {
	// URL has one of these forms, with rediss in place of redis for TLS:
	//
	//	redis://user:password@host:6379/db
	//	redis+cluster://user:password@host:6379?addr=host2:6379
	//	redis+sentinel://host:26379/db?master_name=name&addr=host2:26379&username=user&password=password
	//
	// Credentials before a sentinel's host are the sentinel's own. The parameters
	// tls_ca_file, tls_cert_file and tls_key_file name PEM files with a private
	// authority and a client certificate. Other parameters are those of go-redis.
	URL string
	// Prefix begins the name of every key and channel. It has no braces.
	Prefix  string
	Log     *slog.Logger          // nil is slog.Default
	Metrics prometheus.Registerer // may be nil
}

// Broker is one node's [hub.Broker] on Redis.
type Broker struct {
	id       string // of idLength bytes
	client   goredis.UniversalClient
	cluster  *goredis.ClusterClient // the same client, or nil if Redis is no cluster
	names    names
	log      *slog.Logger
	metrics  metrics
	refusals rate.Sometimes
	receiver hub.Receiver

	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	workers sync.WaitGroup
	closing sync.Once

	health  health
	outbox  outbox
	watches watches
}

var _ hub.Broker = (*Broker)(nil)

// Open returns a broker, which must be closed. It fails if the configuration
// cannot work, but not if Redis is merely unreachable. ctx bounds only the start.
//
// go-redis has one logger for the whole process. Open points it at the debug level of cfg.Log.
func Open(ctx context.Context, cfg Config) (*Broker, error) {
	log := cmp.Or(cfg.Log, slog.Default())
	goredis.SetLogger(libraryLog{log})
	client, err := newClient(cfg.URL)
	if err != nil {
		return nil, fmt.Errorf("redis URL: %w", err)
	}
	b := &Broker{
		id: rand.Text()[:idLength], client: client, log: log, refusals: rate.Sometimes{Interval: time.Minute},
		health: health{doubted: hub.NewBell()},
		outbox: outbox{flushed: hub.NewBell(), owed: map[protocol.User]struct{}{}}, watches: newWatches(),
	}
	b.cluster, _ = client.(*goredis.ClusterClient)
	if b.names, err = newNames(cfg.Prefix, client); err == nil {
		err = b.probe(ctx)
	}
	if err != nil {
		client.Close()
		return nil, fmt.Errorf("redis: %w", err)
	}
	b.metrics = newMetrics(cfg.Metrics, b)
	b.ctx, b.stop = context.WithCancel(context.WithoutCancel(ctx))
	b.workers.Go(b.keepBeating)
	b.workers.Go(b.keepSending)
	b.workers.Go(b.keepPlacing)
	return b, nil
}

// Listen implements [hub.Broker].
func (b *Broker) Listen(node string, r hub.Receiver) {
	b.receiver = r
	b.watch(&watch{channel: b.names.signals(node), signals: true})
}

// Close implements [hub.Broker]. Other nodes stop counting this one at once.
func (b *Broker) Close() (err error) {
	b.closing.Do(func() {
		b.stop()
		b.workers.Wait()
		b.leave()
		b.health.down.Store(true)
		b.releaseUnplaced()
		err = b.client.Close()
	})
	return err
}

// refused reports a command that a working Redis would not carry out.
func (b *Broker) refused(err error) {
	if isTransient(err) {
		b.log.Debug("Redis refused a command", "error", err)
		return
	}
	b.refusals.Do(func() { b.log.Warn("Redis refused a command", "error", err) })
}

// libraryLog takes the remarks of go-redis, which has one for each failed dial.
type libraryLog struct{ log *slog.Logger }

func (l libraryLog) Printf(ctx context.Context, format string, args ...any) {
	l.log.DebugContext(ctx, "go-redis", "message", fmt.Sprintf(format, args...))
}
