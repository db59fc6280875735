package larkpal

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/larkpal/larkpal/hub"
)

// choreTimeout bounds one round of a node's periodic work on the database.
const choreTimeout = 3 * time.Second

// onClose notes what to release. The last to be noted goes first.
func (s *Server) onClose(release func() error) { s.closers = append(s.closers, release) }

func (s *Server) close() error {
	var errs []error
	for _, release := range slices.Backward(s.closers) {
		errs = append(errs, release())
	}
	return errors.Join(errs...)
}

// every does a chore on the database at each interval, until the server closes.
func (s *Server) every(interval time.Duration, chore func(context.Context) error) {
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		hub.Chore{Do: chore, Interval: interval, Timeout: choreTimeout, Failure: "upkeep of the database failed"}.Repeat(ctx, s.log)
	}()
	s.onClose(func() error {
		stop()
		<-stopped
		return nil
	})
}
