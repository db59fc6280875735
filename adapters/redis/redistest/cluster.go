package redistest

import (
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/larkpal/larkpal/adapters/porttest"
)

const (
	clusterSize = 3
	slots       = 16384
)

// Cluster is a Redis Cluster of three masters. It must be closed.
type Cluster struct {
	dir     string
	access  access
	epoch   int
	servers []*Server
	owners  [slots]*Server
}

// StartCluster starts a cluster, and returns when it serves every slot.
func StartCluster(dir string, options ...Option) (*Cluster, error) {
	c := new(Cluster)
	if err := c.start(dir, options); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) start(dir string, options []Option) error {
	access, err := newAccess(dir, options)
	if err != nil {
		return err
	}
	c.dir, c.access = dir, access
	for i := range clusterSize {
		s, err := c.addServer()
		if err != nil {
			return err
		}
		first, end := i*slots/clusterSize, (i+1)*slots/clusterSize
		for slot := first; slot < end; slot++ {
			c.owners[slot] = s
		}
		if _, err := s.Do("CLUSTER", "ADDSLOTSRANGE", first, end-1); err != nil {
			return err
		}
	}
	return c.each((*Server).awaitSlots)
}

func (s *Server) awaitSlots() error { return s.await("cluster_state:ok", "CLUSTER", "INFO") }

// addServer starts a server without slots and introduces it to the others.
func (c *Cluster) addServer() (*Server, error) {
	bus, err := porttest.Reserve()
	if err != nil {
		return nil, err
	}
	s, err := start(c.dir, c.access, append([]string{"cluster-enabled yes", "cluster-port " + bus}, diskless...))
	if err != nil {
		return nil, err
	}
	c.epoch++
	_, err = s.Do("CLUSTER", "SET-CONFIG-EPOCH", c.epoch)
	err = errors.Join(err, c.each(func(other *Server) error {
		_, err := other.Do("CLUSTER", "MEET", "127.0.0.1", s.port, bus)
		return err
	}))
	c.servers = append(c.servers, s)
	return s, err
}

// Failover gives the oldest master a replica, kills the master, and promotes the replica.
func (c *Cluster) Failover() error {
	old := c.servers[0]
	id, err := old.Do("CLUSTER", "MYID")
	if err != nil {
		return err
	}
	replica, err := c.addServer()
	if err == nil {
		err = replica.await("OK", "CLUSTER", "REPLICATE", id)
	}
	if err == nil {
		err = replica.await("master_link_status:up", "INFO", "replication")
	}
	if err == nil {
		err = c.each(func(s *Server) error {
			return errors.Join(s.await(fmt.Sprint("slave ", id), "CLUSTER", "NODES"), s.awaitSlots())
		})
	}
	if err != nil {
		return err
	}
	old.Close()
	c.servers = c.servers[1:]
	for slot, owner := range c.owners {
		if owner == old {
			c.owners[slot] = replica
		}
	}
	_, err = replica.Do("CLUSTER", "FAILOVER", "TAKEOVER")
	return err
}

func (c *Cluster) each(do func(*Server) error) (err error) {
	for _, s := range c.servers {
		err = errors.Join(err, do(s))
	}
	return err
}

// Servers returns the masters.
func (c *Cluster) Servers() []*Server { return c.servers }

// MoveSlot hands the slot of a key or channel to the next master, with the keys in it.
func (c *Cluster) MoveSlot(key string) (err error) {
	do := func(s *Server, args ...any) (reply any) {
		if err == nil {
			reply, err = s.Do(args...)
		}
		return reply
	}
	slot, _ := do(c.servers[0], "CLUSTER", "KEYSLOT", key).(int64)
	from := c.owners[slot]
	to := c.servers[(slices.Index(c.servers, from)+1)%clusterSize]
	fromID, toID := do(from, "CLUSTER", "MYID"), do(to, "CLUSTER", "MYID")
	do(to, "CLUSTER", "SETSLOT", slot, "IMPORTING", fromID)
	do(from, "CLUSTER", "SETSLOT", slot, "MIGRATING", toID)
	if keys, _ := do(from, "CLUSTER", "GETKEYSINSLOT", slot, 1<<20).([]any); len(keys) > 0 {
		migrate := []any{"MIGRATE", "127.0.0.1", to.port, "", 0, 5000}
		if a := to.access; a.user != "" {
			migrate = append(migrate, "AUTH2", a.user, a.password)
		} else if a.password != "" {
			migrate = append(migrate, "AUTH", a.password)
		}
		do(from, append(append(migrate, "KEYS"), keys...)...)
	}
	for _, s := range append([]*Server{to, from}, c.servers...) {
		do(s, "CLUSTER", "SETSLOT", slot, "NODE", toID)
	}
	if err != nil {
		return fmt.Errorf("move slot %d: %w", slot, err)
	}
	c.owners[slot] = to
	return nil
}

// KillPubSub closes the connection of every subscriber.
func (c *Cluster) KillPubSub() error { return c.each((*Server).KillPubSub) }

// URL returns the masters' addresses, with all that a client needs to be let in.
func (c *Cluster) URL() string {
	query := url.Values{}
	for _, s := range c.servers[1:] {
		query.Add("addr", s.Addr())
	}
	return c.servers[0].access.url("+cluster", c.servers[0].Addr(), query)
}

// Close stops the servers and removes their files.
func (c *Cluster) Close() {
	for _, s := range c.servers {
		s.Close()
	}
}
