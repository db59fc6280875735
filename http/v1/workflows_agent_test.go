package v1_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
	wt "github.com/larkpal/larkpal/http/workflowtest"
)

// An agent that has yet to run a tool begins again. Its approval waits on if it makes the same call, and otherwise gives way.
func TestAgentsWaitingForApprovalSurviveARestart(t *testing.T) {
	n, r := workflowsAlone(t)
	var drafts atomic.Int32
	server := modelsScripted(t, func(req openaitest.Request) openaitest.Reply {
		name := req.Last().Content
		switch {
		case req.Last().Role == "tool":
			return openaitest.Reply{openaitest.Text("done")}
		case name == "fickle":
			name = fmt.Sprint(name, drafts.Add(1))
		}
		return openaitest.Reply{openaitest.ToolCall("call_1", "guarded", `{"name":"`+name+`"}`)}
	})
	_, model := modelsAdd(r.Client, "custom", chattest.Object{"base_url": server.URL}, `{"model_id":"caller"}`)
	agent := r.Do("POST", agentsPath, chattest.Object{"name": "a", "system_prompt": "p", "model_id": model, "tool_ids": []string{r.guarded}}).Want(201).ID()
	begin := func(message string) string {
		return workflowsBegin(r.Client, r.publish("start>a>end", wt.N("a", "agent", `"agent_id":"`+agent+`","message":"`+message+`"`)))
	}
	steady, fickle := begin("steady"), begin("fickle")
	first := workflowsAwait(r.Client, steady, "waiting")
	if expires, _ := time.Parse(time.RFC3339, first.Data("approvals.0.expires_at").(string)); time.Until(expires) < 23*time.Hour {
		t.Errorf("the approval expires at %v, want in a day", expires)
	}
	workflowsAwait(r.Client, fickle, "waiting")
	n.Stop()
	c := r.At(servertest.Serve(t, n.Config).URL)

	chattest.Eventually(t, "the agent asks anew", func() bool { return c.Do("GET", fickle, nil).Data("approvals.1") != nil })
	second := c.Do("GET", fickle, nil).WantData(`{"approvals":[{"status":"expired"},{"status":"pending"}]}`)
	for execution, approval := range map[string]any{steady: first.Data("approvals.0.approval_id"), fickle: second.Data("approvals.1.approval_id")} {
		c.Do("POST", execution+"/actions/approve", chattest.Object{"approval_id": approval, "allow": true}).Want(200)
		workflowsAwait(c, execution, "completed")
	}
	if got := fmt.Sprint(r.site.Calls("steady"), r.site.Calls("fickle1"), r.site.Calls("fickle2")); got != "1 0 1" {
		t.Errorf("the calls were made %s times, want 1 0 1", got)
	}
}
