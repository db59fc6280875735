package budget_test

import (
	"bytes"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/larkpal/larkpal/http/budget"
	"github.com/larkpal/larkpal/protocol"
)

func TestAUserWhoSendsTooFastWaitsAlone(t *testing.T) {
	body := make([]byte, 1<<20)
	for name, row := range map[string]struct {
		perSecond int
		send      func(*budget.Budget, protocol.User)
	}{
		"frames": {2500, (*budget.Budget).AwaitFrame},
		"MiB": {32, func(b *budget.Budget, user protocol.User) {
			claim := b.Claim(user)
			defer claim.Release()
			if got, err := claim.ReadAll(bytes.NewReader(body)); err != nil || len(got) != len(body) {
				t.Errorf("got %d bytes and %v", len(got), err)
			}
		}},
	} {
		synctest.Test(t, func(t *testing.T) {
			b, began := budget.New(budget.Limits{Bytes: 256 << 20}, nil), time.Now()
			var connections sync.WaitGroup
			for range 4 { // each with a second's worth, of which two are the burst
				connections.Go(func() {
					for range row.perSecond {
						row.send(b, protocol.User{OpenID: "hasty"})
					}
				})
			}
			synctest.Wait()
			for i := range 100 { // enough for a sweep, which must keep the debt
				row.send(b, protocol.User{OpenID: string(rune('0' + i))})
			}
			if waited := time.Since(began); waited != 0 {
				t.Errorf("%s: others waited %v", name, waited)
			}
			connections.Wait()
			if took := time.Since(began).Round(250 * time.Millisecond); took != 2*time.Second {
				t.Errorf("%s: the user took %v, want 2s", name, took)
			}
		})
	}
}
