package main

import (
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/larkpal/larkpal/adapters/redis/redistest"
	"github.com/larkpal/larkpal/store/pgtest"
)

// deadNodeLimit is the promise: the runs of a node that dies have ended by then.
const deadNodeLimit = 10 * time.Second

// cluster is three nodes and their stores, as real processes.
type cluster struct {
	t        *testing.T
	rand     *rand.Rand
	nodes    []*process
	postgres *pgtest.Server
	redis    *redistest.Server   // or
	sentinel *redistest.Sentinel // this

	takeovers []time.Duration // from the death of a node to the end of its run
}

func startCluster(t *testing.T, seed uint64, withSentinel bool) *cluster {
	c := &cluster{t: t, rand: rand.New(rand.NewPCG(seed, 0)), postgres: pgtest.StartFor(t)}
	var redis interface {
		URL() string
		Close()
	}
	var err error
	if withSentinel {
		c.sentinel, err = redistest.StartSentinel(t.TempDir())
		redis = c.sentinel
	} else {
		c.redis, err = redistest.Start(t.TempDir())
		redis = c.redis
	}
	redistest.Require(t, err)
	t.Cleanup(redis.Close)

	env := append(countingModel(t), "LARKPAL_DATABASE_URL="+c.postgres.URL(), "LARKPAL_REDIS_URL="+redis.URL(), "LARKPAL_ENCRYPTION_KEY="+strings.Repeat("ab", 32))
	for range 3 {
		c.nodes = append(c.nodes, newProcess(t, slices.Clone(env)...).serve())
	}
	return c
}

func (c *cluster) addresses() (addresses []string) {
	for _, n := range c.nodes {
		addresses = append(addresses, n.url)
	}
	return addresses
}

// shuffled returns the nodes in a random order.
func (c *cluster) shuffled() []*process {
	nodes := slices.Clone(c.nodes)
	c.rand.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	return nodes
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) pause(longest time.Duration) {
	time.Sleep(time.Duration(c.rand.Int64N(int64(longest))))
}

type fault struct {
	name  string
	cause func(*cluster)
}

var (
	killOwner       = fault{"kill -9 of an owner", (*cluster).killOwner}
	freezeOwner     = fault{"SIGSTOP past the lease", (*cluster).freezeOwner}
	restartRedis    = fault{"Redis restarted empty", (*cluster).restartRedis}
	killPubSub      = fault{"pub/sub connections killed", func(c *cluster) { c.must(c.redis.KillPubSub()) }}
	failOver        = fault{"Sentinel failover", func(c *cluster) { c.must(c.sentinel.Failover()) }}
	restartPostgres = fault{"PostgreSQL restarted", (*cluster).restartPostgres}
	rollingRestart  = fault{"rolling restart", (*cluster).rollingRestart}
)

// takeOver starts an endless run on a node, has something happen to the node,
// and times how long another takes to end the run. Then it revives the node.
func (c *cluster) takeOver(strike, revive func(*process)) {
	nodes := c.shuffled()
	victim, witness := nodes[0], nodes[1]
	canary := victim.user("canary")
	own := canary.Ask("", "3000 tokens")
	watching := canary.At(witness.url).Events("session_id=" + own.Session())
	defer own.Close()
	defer watching.Close()
	c.pause(2 * time.Second)

	strike(victim)
	struck := time.Now()
	if status := watching.Until("done").Text("status"); status != "error" {
		c.t.Errorf("a dead node's run ended as %s", status)
	}
	c.takeovers = append(c.takeovers, time.Since(struck))
	frozen := victim.cmd != nil
	revive(victim)

	answers := canary.Answers(own.Session())
	c.must(watching.View.Differs(answers...))
	if frozen { // it wakes up in the middle of the answer, and its own client must be put right
		own.Until("done")
		c.must(own.View.Differs(answers...))
	}
}

func (c *cluster) killOwner() {
	c.takeOver(func(p *process) { p.signalAndWait(syscall.SIGKILL) }, func(p *process) { p.serve() })
}

func (c *cluster) freezeOwner() {
	c.takeOver(func(p *process) { p.signal(syscall.SIGSTOP) }, func(p *process) { p.signal(syscall.SIGCONT) })
}

func (c *cluster) restartRedis() {
	c.redis.Crash()
	c.pause(4 * time.Second)
	c.must(c.redis.Resume())
}

func (c *cluster) restartPostgres() {
	c.postgres.Crash()
	c.pause(8 * time.Second)
	c.must(c.postgres.Resume())
}

func (c *cluster) rollingRestart() {
	for _, n := range c.shuffled() {
		if code := n.signalAndWait(syscall.SIGTERM); code != 0 {
			c.t.Errorf("a node stopped with code %d", code)
		}
		n.serve()
	}
}
