package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/larkpal/larkpal/http/chattest"
	wt "github.com/larkpal/larkpal/http/workflowtest"
)

func TestExecutionsSurviveKill(t *testing.T) {
	t.Parallel()
	c, site := startCluster(t, 0, false), wt.NewSite(t)
	victim := c.nodes[0]
	here := chattest.Client{T: t, URL: victim.url}
	identity := chattest.Object{"tenantKey": "default", "openId": "admin", "role": "admin"}
	here.Token = here.Do("POST", "/api/chat/auth", identity, "X-Internal-Secret", secret).Want(200).Text("token")
	there := here.At(c.nodes[1].url)
	socket := there.Dial("")
	tool := here.Do("POST", "/api/v1/tools", site.Tool("site", false)).Want(201).ID()

	names, executions := map[string]string{}, map[string]string{} // by id, and by name
	begin := func(name, paths string, nodes ...wt.Node) (workflow, id string) {
		graph := wt.Graph(paths, append(nodes, wt.N("end", "end", ""))...)
		workflow = "/api/v1/workflows/" + here.Do("POST", "/api/v1/workflows", chattest.Object{"name": name, "graph": graph}).Want(201).ID()
		here.Do("POST", workflow+"/actions/publish", nil).Want(200)
		id = here.Do("POST", workflow+"/execute", `{"wait":false}`).Want(200).Data("execution_id").(string)
		names[id], executions[name] = name, workflow+"/executions/"+id
		return workflow, id
	}
	approve := func(name string, approval any) {
		there.Do("POST", executions[name]+"/actions/approve", chattest.Object{"approval_id": approval, "allow": true}).Want(200)
	}
	ask := wt.N("ask", "approval", `"message":"?"`)
	begin("waits", "start>first>ask>last>end", wt.Call("first", tool), ask, wt.N("last", "tool", `"tool_id":"`+tool+`","inputs":{"name":"after {{first.result.name}}"}`))
	begin("decided in the gap", "start>ask>end", ask)
	workflow, id := begin("cancelled in the gap", "start>ask>end", ask)
	begin("in flight", "start>held1>end", wt.Call("held1", tool))
	begin("retried", "start>held2>end", wt.Call("held2", tool, `"retry_count":1`))
	approvals := map[string]chattest.Object{}
	for len(approvals) < 3 {
		e := socket.Until("workflow.approval")
		approvals[names[e.Text("execution_id")]] = e.Data
	}
	chattest.Eventually(t, "both calls are in flight", func() bool { now, _ := site.Active(); return now == 2 })
	begin("streams", "start>count>end", wt.N("count", "llm", `"prompt":"150 tokens"`))
	streamed := socket.Until("workflow.node_progress").Text("delta")

	victim.signalAndWait(syscall.SIGKILL)
	site.Release()
	approve("decided in the gap", approvals["decided in the gap"]["approval_id"])
	there.Do("POST", workflow+"/actions/cancel", chattest.Object{"execution_id": id}).WantData(`{"is_cancelled":true}`)

	ends := map[string]string{}
	for len(ends) < len(names) {
		e := socket.Until("workflow.snapshot", "workflow.node_start", "workflow.node_progress", "workflow.execution_end")
		switch name, kind := names[e.Text("execution_id")], strings.TrimPrefix(e.Type, "workflow."); {
		case kind == "execution_end":
			ends[name] += e.Text("status")
		case kind == "node_progress":
			streamed += e.Text("delta")
		case kind == "node_start" && e.Text("node_id") == "count":
			streamed = ""
		case kind == "snapshot" && name == "waits":
			before := approvals[name]
			chattest.WantJSON(t, e.Data, fmt.Sprintf(`{"status":"waiting","approvals":[{"approval_id":%q,"expires_at":%q}]}`, before["approval_id"], before["expires_at"]))
			approve(name, before["approval_id"])
		}
	}
	const want = "map[cancelled in the gap:cancelled decided in the gap:completed in flight:failed retried:completed streams:completed waits:completed]"
	if got := fmt.Sprint(ends); got != want {
		t.Errorf("the ends were %s, want %s", got, want)
	}
	if streamed != counted(150) {
		t.Errorf("the watcher has %q", streamed)
	}
	there.Do("GET", executions["in flight"], nil).WantData(`{"error":{"code":10008,"node_id":"held1"}}`)
	there.Do("GET", executions["streams"], nil).WantData(`{"node_executions":[{},{"attempt":2},{}]}`)
	for name, want := range map[string]int{"first": 1, "after first": 1, "held1": 1, "held2": 2} {
		if got := site.Calls(name); got != want {
			t.Errorf("%s was called %d times, want %d", name, got, want)
		}
	}
}
