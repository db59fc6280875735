package main

import (
	"fmt"

	"github.com/larkpal/larkpal/adapters/redis/redistest"
	"github.com/larkpal/larkpal/store/pgtest"
)

// store is a Redis or PostgreSQL process.
type store interface {
	URL() string
	PID() int
	Close()
}

// startStores starts what the nodes of a cluster share, and tells spec where it is.
func (d *deployment) startStores(spec *Spec) error {
	redis, err := redistest.Start(d.dir)
	if err != nil {
		return fmt.Errorf("start Redis: %w", err)
	}
	spec.RedisURL = d.adopt(cpuRedis, redis)
	if spec.Program != programLarkPal {
		return nil
	}
	postgres, err := pgtest.Start()
	if err != nil {
		return fmt.Errorf("start PostgreSQL: %w", err)
	}
	spec.DatabaseURL = d.adopt(cpuPostgres, postgres)
	return nil
}

func (d *deployment) adopt(part metric, s store) (url string) {
	d.parts[part] = s.PID()
	d.closers = append(d.closers, func() error {
		s.Close()
		return nil
	})
	return s.URL()
}
