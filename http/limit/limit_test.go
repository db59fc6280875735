package limit_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/limit"
	"github.com/larkpal/larkpal/protocol"
)

func TestParseRates(t *testing.T) {
	rates, err := limit.ParseRates(" API = 600, upload=off,")
	if err != nil || rates[limit.API] != 600 || rates[limit.Chat] != 20 || rates[limit.Workflow] != 10 || rates[limit.Upload] != 0 {
		t.Errorf("got %v, %v", rates, err)
	}
	for _, bad := range []string{"100", "api", "api=0", "api=-1", "api=1/min", "chats=5"} {
		if _, err := limit.ParseRates(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestAMinuteEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter, key, header := limit.New(limit.Rates{limit.Chat: 1}, nil), auth.Caller{Credential: auth.ByKey, Key: "key_1"}, http.Header{}
		charge := func(wantWait int) (refund func()) {
			t.Helper()
			refund, err := limiter.Charge(t.Context(), key, header, limit.Chat, "agent_1")
			if (err != nil) != (wantWait > 0) || err != nil && protocol.Public(err).RetryAfter != wantWait {
				t.Fatalf("got %v, want to wait %d s", err, wantWait)
			}
			return refund
		}
		charge(0)()
		late := charge(0)
		time.Sleep(59500 * time.Millisecond)
		charge(1)
		time.Sleep(500 * time.Millisecond)
		charge(0)
		late() // of the minute before
		charge(60)
	})
}
