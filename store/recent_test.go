package store

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
)

// Queries and commits are slow at random, both before they take effect and after.
func TestRecentReadsNeverGoBackOnAnAnsweredChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var nodes [2]recentReads
		var stored, answered, spared atomic.Int64
		var all sync.WaitGroup
		for seed := range uint64(7) {
			random, node := rand.New(rand.NewPCG(seed, 0)), &nodes[seed%2]
			lag := func() { time.Sleep(time.Duration(random.Int64N(int64(2*readLease))) >> random.IntN(8)) }
			write := func() {
				revision := stored.Add(1)
				lag()
				node.outwait()
				answered.Store(revision)
			}
			read := func() {
				least := answered.Load()
				spared.Add(1)
				got, _ := node.get("id", func() (*catalog.Record, error) {
					spared.Add(-1)
					lag()
					defer lag()
					return &catalog.Record{Revision: stored.Load()}, nil
				})
				if got.Revision < least {
					t.Errorf("got revision %d after %d was answered", got.Revision, least)
				}
			}
			if seed == 0 {
				read = write
			}
			all.Go(func() {
				for began := time.Now(); time.Since(began) < 5*time.Second; lag() {
					read()
				}
			})
		}
		if all.Wait(); spared.Load() == 0 {
			t.Error("no read was spared")
		}
	})
}

func TestRecentReadsKeepOnlyOneLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var recent recentReads
		for i := range 100 {
			time.Sleep(readLease / 2)
			_, _ = recent.get(strconv.Itoa(i), func() (*catalog.Record, error) { return &catalog.Record{}, nil })
		}
		if len(recent.reads) != 2 {
			t.Errorf("%d records are kept, want 2", len(recent.reads))
		}
	})
}
