package main

import (
	"flag"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/larkpal/larkpal/http/chattest"
)

var (
	busyRuns   = flag.Int("runs", 120, "how many runs the node of TestDeathOfABusyNode has")
	deathLimit = flag.Duration("runs-end-within", 0, "if set, TestDeathOfABusyNode fails above it")
)

// TestDeathOfABusyNode kills a node with more runs than are ended in one transaction.
func TestDeathOfABusyNode(t *testing.T) {
	t.Parallel()
	const runsOfAUser, tokens = 60, 10
	c := startCluster(t, *chaosSeed, false)
	victim, witness := c.nodes[0], c.nodes[1]
	users := make([]chattest.Client, *busyRuns/runsOfAUser)
	var last string
	for i := range users {
		user := victim.user(fmt.Sprint("user", i))
		for range runsOfAUser {
			stream := user.Ask("", fmt.Sprint(tokens, " hang"))
			last = stream.Session()
			stream.Close()
		}
		users[i] = user.At(witness.url)
	}
	chattest.Eventually(t, "the last answer is stored", func() bool { return users[len(users)-1].History(last)[1].Content == counted(tokens) })
	feeds := make([]*chattest.Feed, len(users))
	for i, user := range users {
		feeds[i] = user.Events("")
	}

	victim.signalAndWait(syscall.SIGKILL)
	died := time.Now()
	for _, feed := range feeds {
		ended := map[string]bool{}
		for range runsOfAUser {
			end := feed.Until("done")
			if text := feed.View.Content(end.Run); ended[end.Run] || end.Text("status") != "error" || text != counted(tokens) {
				t.Fatalf("got %v, with the text %q; it had ended before: %t", end, text, ended[end.Run])
			}
			ended[end.Run] = true
		}
	}
	took := time.Since(died)
	t.Logf("the last of %d runs ended %s after its node", len(users)*runsOfAUser, took.Round(10*time.Millisecond))
	if *deathLimit > 0 && took > *deathLimit {
		t.Fail()
	}
}
