package v1_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
	"github.com/larkpal/larkpal/hub/run"
)

// liveUntil reads snapshots until one satisfies a condition.
func liveUntil(t *testing.T, socket *chattest.Feed, what string, holds func(chattest.Object) bool) (shot chattest.Object) {
	t.Helper()
	chattest.Eventually(t, what, func() bool {
		shot = socket.Until("live.snapshot").Data
		return holds(shot)
	})
	return shot
}

func TestLiveFeed(t *testing.T) {
	servertest.OnOneNodeAndAcross(t, accessScript, func(t *testing.T, a, b *servertest.Node) {
		alice, admin, outsider := a.User("alice"), b.Admin(servertest.Tenant), b.Admin("default")
		phone := alice.Dial("channel=phone")
		phone.Send("chat.send", "", chattest.Object{"message": "ask confidential"})
		asked := phone.Until("chat.approval")
		phone.Send("chat.send", "", chattest.Object{"message": "confidential too", "conversation_id": asked.Conversation})
		queued := phone.Until("chat.message").Run
		node := alice.Do("GET", "/api/v1/me", nil).Data("node").(string)

		dashboard := admin.Dial("")
		dashboard.Send("live.subscribe", "", nil)
		shot := liveUntil(t, dashboard, "all nodes report", func(s chattest.Object) bool { return s["pending_approvals"] == 1.0 })
		chattest.WantJSON(t, shot, `{"scope": "tenant", "running": 1, "queued": 1, "connections": 2,
			"runs": [
				{"run_id": "`+asked.Run+`", "status": "running", "open_id": "alice", "is_own": false, "channel": "phone", "node": "`+node+`", "tool_name": "send_email", "tokens": 2},
				{"run_id": "`+queued+`", "status": "queued"}],
			"approvals": [{"approval_id": "`+asked.Text("approval_id")+`", "run_id": "`+asked.Run+`", "tool_name": "send_email", "is_own": false}]}`)
		if text, _ := json.Marshal(shot); strings.Contains(string(text), "confidential") || strings.Contains(string(text), asked.Conversation) {
			t.Errorf("an admin sees %s", text)
		}
		if nodes := len(shot["nodes"].([]any)); (nodes == 1) != (a == b) || chattest.Dig(shot, "runs.0.started_at") == nil {
			t.Errorf("got %v, want each node and the start", shot)
		}

		const nothing = `{"running": 0, "queued": 0, "connections": 0, "tokens_per_second": 0, "time_to_first_token_ms": null, "runs": [], "approvals": []}`
		for _, stranger := range []chattest.Client{outsider, b.User("bob")} {
			got := stranger.Do("GET", "/api/v1/live", nil).WantData(nothing)
			for _, node := range got.Data("nodes").([]any) {
				chattest.WantJSON(t, node, `{"running": 0, "connections": 0, "tokens_per_second": 0, "time_to_first_token_ms": null}`)
			}
			stranger.Do("POST", "/api/v1/runs/"+asked.Run+"/actions/cancel", nil).WantError(http.StatusNotFound, 10003)
		}
		alice.Do("GET", "/api/v1/live", nil).WantData(`{"scope": "user", "connections": 1,
			"runs": [{"is_own": true, "title": "ask confidential", "conversation_id": "` + asked.Conversation + `"}, {}]}`)

		phone.Send("chat.approve", "", chattest.Object{"approval_id": asked.Text("approval_id"), "allow": true})
		liveUntil(t, dashboard, "the tool has ended", func(s chattest.Object) bool {
			return s["pending_approvals"] == 0.0 && chattest.Dig(s, "runs.0.tool_name") == nil
		})
		for _, id := range []string{queued, asked.Run} {
			admin.Do("POST", "/api/v1/runs/"+id+"/actions/cancel", nil).WantData(`{"is_cancelled": true}`)
			chattest.WantJSON(t, phone.Until("chat.end").Data, `{"status": "cancelled"}`)
		}
		alice.Do("POST", "/api/v1/runs/"+queued+"/actions/cancel", nil).WantData(`{"is_cancelled": false}`)

		liveUntil(t, dashboard, "a run that came and went between two snapshots is counted", func(s chattest.Object) bool {
			alice.Ask("", "quick").Until("done")
			return s["running"] == 0.0 && s["tokens_per_second"].(float64) > 0 && s["time_to_first_token_ms"] != nil
		})
	})
}

func TestLiveFeedStopsAndStartsAgain(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t, func(ctx context.Context, _ run.Request, out run.Output) (run.Result, error) {
		for ticks := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-ticks {
			out.Text("字")
		}
		return run.Result{}, nil
	})
	alice := n.User("alice")
	alice.Ask("", "go").Until("text-delta")
	socket := alice.Dial("")
	flowing := func(s chattest.Object) bool { return s["tokens_per_second"].(float64) > 0 }
	socket.Send("live.subscribe", "", nil)
	socket.Send("live.subscribe", "", nil)
	liveUntil(t, socket, "tokens flow", flowing)
	socket.Send("live.unsubscribe", "", nil)
	socket.Send("no.such.frame", "", nil)
	socket.Until("chat.error")

	witness := alice.Dial("")
	witness.Send("live.subscribe", "", nil)
	for range 2 {
		witness.Until("live.snapshot")
	}
	socket.Send("no.such.frame", "", nil)
	if got := socket.Until("chat.error", "live.snapshot"); got.Type != "chat.error" {
		t.Fatalf("after unsubscribing got %v", got)
	}
	socket.Send("live.subscribe", "", nil)
	liveUntil(t, socket, "tokens flow again", flowing)
}
