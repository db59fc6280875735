package redistest

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
)

const (
	clusterSize = 3
	slots       = 16384
)

// Cluster is a Redis Cluster of three masters. It must be closed.
type Cluster struct {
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
	var meetings [][]any
	for i := range clusterSize {
		bus, err := freePort()
		if err != nil {
			return err
		}
		s, err := start(dir, access, []string{"cluster-enabled yes", "cluster-port " + bus})
		if err != nil {
			return err
		}
		c.servers = append(c.servers, s)
		first, end := i*slots/clusterSize, (i+1)*slots/clusterSize
		for slot := first; slot < end; slot++ {
			c.owners[slot] = s
		}
		setUp := [][]any{{"CLUSTER", "SET-CONFIG-EPOCH", i + 1}, {"CLUSTER", "ADDSLOTSRANGE", first, end - 1}}
		for _, command := range append(setUp, meetings...) {
			if _, err := s.Do(command...); err != nil {
				return err
			}
		}
		meetings = append(meetings, []any{"CLUSTER", "MEET", "127.0.0.1", s.port, bus})
	}
	return c.each(func(s *Server) error { return s.await("cluster_state:ok", "CLUSTER", "INFO") })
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
