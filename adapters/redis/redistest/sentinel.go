package redistest

import (
	"errors"
	"fmt"
	"net/url"
)

const masterName = "larkpal"

// diskless has a replica start at once, and leave no file to be loaded after a crash.
var diskless = []string{"repl-diskless-sync yes", "repl-diskless-sync-delay 0", "repl-diskless-load swapdb"}

// Sentinel is a master, its replica, and a sentinel that watches them. It must be closed.
type Sentinel struct {
	master, replica, sentinel *Server
}

// StartSentinel starts the three, and returns when they are ready for a failover.
func StartSentinel(dir string, options ...Option) (*Sentinel, error) {
	s := new(Sentinel)
	if err := s.start(dir, options); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Sentinel) start(dir string, options []Option) error {
	access, err := newAccess(dir, options)
	if err != nil {
		return err
	}
	if s.master, err = start(dir, access, diskless); err != nil {
		return err
	}
	if s.replica, err = start(dir, access, diskless, s.following()...); err != nil {
		return err
	}
	// The sentinel learns of the replica from the master, and asks only every 10 s.
	if err = s.master.await("connected_slaves:1", "INFO", "replication"); err != nil {
		return err
	}
	config := []string{
		fmt.Sprintf("sentinel monitor %s 127.0.0.1 %s 1", masterName, s.master.port),
		fmt.Sprintf("sentinel down-after-milliseconds %s 1000", masterName),
		fmt.Sprintf("sentinel failover-timeout %s 3000", masterName),
	}
	if access.user != "" {
		config = append(config, fmt.Sprintf("sentinel auth-user %s %s", masterName, access.user))
	}
	if access.password != "" {
		config = append(config, fmt.Sprintf("sentinel auth-pass %s %q", masterName, access.password))
	}
	if s.sentinel, err = start(dir, access, config, "--sentinel"); err != nil {
		return err
	}
	return s.awaitReplica()
}

func (s *Sentinel) following() []string { return []string{"--replicaof", "127.0.0.1", s.master.port} }

// awaitReplica waits until the sentinel would promote the replica.
func (s *Sentinel) awaitReplica() error {
	return eventually(func() error {
		// On a busy machine the sentinel may have failed over by itself.
		if s.sentinel.says(" port "+s.replica.port+" ", "SENTINEL", "MASTER", masterName) == nil {
			s.master, s.replica = s.replica, s.master
		}
		return errors.Join(
			s.sentinel.says("flags master ", "SENTINEL", "MASTER", masterName),
			s.sentinel.says("flags slave ", "SENTINEL", "REPLICAS", masterName),
			s.replica.says("master_link_status:up", "INFO", "replication"),
		)
	})
}

// Failover kills the master and returns once the replica has been promoted. The
// old master then starts again as the replica, so Failover can be repeated.
func (s *Sentinel) Failover() error {
	if err := s.awaitReplica(); err != nil {
		return err
	}
	s.master.Crash()
	s.master, s.replica = s.replica, s.master
	if err := s.sentinel.await(" port "+s.master.port+" ", "SENTINEL", "MASTER", masterName); err != nil {
		return err
	}
	s.replica.args = s.following()
	return s.replica.Resume()
}

// KillPubSub closes the connection of every subscriber of the master.
func (s *Sentinel) KillPubSub() error { return s.master.KillPubSub() }

// URL returns the sentinel's address, with all that a client needs to be let in.
func (s *Sentinel) URL() string {
	access := s.sentinel.access
	query := url.Values{"master_name": {masterName}}
	if access.password != "" {
		query["username"], query["password"] = []string{access.user}, []string{access.password}
	}
	return access.url("+sentinel", s.sentinel.Addr(), query)
}

// Close stops the servers and removes their files.
func (s *Sentinel) Close() {
	for _, server := range []*Server{s.sentinel, s.replica, s.master} {
		if server != nil {
			server.Close()
		}
	}
}
