package v1_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
	wt "github.com/larkpal/larkpal/http/workflowtest"
)

// workflowsStory tells events as "name:node", without the progress.
func workflowsStory(events []chattest.Event) string {
	var story []string
	for _, e := range events {
		if name := strings.TrimPrefix(e.Type, "workflow."); name != ":" && name != "presence" && name != "node_progress" {
			story = append(story, strings.TrimSuffix(name+":"+e.Text("node_id"), ":"))
		}
	}
	return strings.Join(story, " ")
}

func workflowsBegin(c chattest.Client, path string) (execution string) {
	c.T.Helper()
	id := c.Do("POST", path+"/execute", `{"wait":false}`).Want(200).Data("execution_id").(string)
	return path + "/executions/" + id
}

func workflowsAwait(c chattest.Client, execution, status string) (found *chattest.Response) {
	c.T.Helper()
	chattest.Eventually(c.T, "the execution is "+status, func() bool {
		found = c.Do("GET", execution, nil).Want(200)
		return found.Data("status") == status
	})
	return found
}

func TestExecutionsAreWatchedAndSteeredFromAnyNode(t *testing.T) {
	servertest.OnOneNodeAndAcross(t, nil, func(t *testing.T, a, b *servertest.Node) {
		r := workflowsSetUp(t, a)
		here, there := a.User("ann"), b.User("ann")

		// Both dialects tell the same story, and the deltas of parallel nodes are merged.
		socket, chat, stranger := there.Dial(""), there.Events(""), b.User("bob").Dial("")
		text := strings.Repeat("流x", 100)
		path := r.publish("start>p>end start>q>end", r.llm("p", "spell "+text), r.llm("q", "spell "+text), wt.N("end", "end", `"output":"${p.result}"`))
		stream := here.Stream(path+"/actions/execute?stream=true", `{}`, "Idempotency-Key", "once")
		events, frames := stream.Through("execution_end"), socket.Through("workflow.execution_end")
		if err := stream.Drain(); err != io.EOF { //nolint:errorlint // it is not wrapped
			t.Errorf("the stream ended with %v", err)
		}
		if story := workflowsStory(events); story != workflowsStory(frames) || !strings.HasPrefix(story, "execution_start node_start:start node_end:start node_start:p node_start:q node_end:") {
			t.Errorf("SSE told %s, and the socket %s", story, workflowsStory(frames))
		}
		id := events[len(events)-1].Text("execution_id")
		for _, told := range [][]chattest.Event{events, frames} {
			streamed, deltas := map[string]string{}, 0
			for _, e := range told {
				if strings.HasSuffix(e.Type, "node_progress") && e.Text("execution_id") == id && strings.HasSuffix(path, "/"+e.Text("workflow_id")) {
					streamed[e.Text("node_id")] += e.Text("delta")
					deltas++
				}
			}
			if streamed["p"] != text || streamed["q"] != text || deltas >= 300 {
				t.Errorf("%d deltas gave %v", deltas, streamed)
			}
			chattest.WantJSON(t, told[len(told)-1].Data, `{"status":"completed","outputs":{"result":"`+text+`"}}`)
		}
		there.Do("POST", path+"/execute", nil, "Idempotency-Key", "once").WantData(`{"execution_id":"` + id + `","status":"completed"}`)
		there.Do("POST", r.publish("start>end")+"/execute", nil, "Idempotency-Key", "once").WantError(409, 10005)
		at := slices.IndexFunc(events, func(e chattest.Event) bool { return e.Type == "node_progress" })
		resumed := there.Watch(path+"/executions/"+id+"?stream=true", "Last-Event-ID", events[at].Cursor).Through("execution_end")
		if workflowsStory(resumed) != workflowsStory(events[at:]) {
			t.Errorf("a resumed stream told %s", workflowsStory(resumed))
		}
		for feed, c := range map[*chattest.Feed]chattest.Client{chat: there, stranger: b.User("bob")} {
			c.NewSession()
			if story := workflowsStory(feed.Through("session-created", "conversation.created")); strings.Contains(story, " ") {
				t.Errorf("a feed that should have nothing of it told %s", story)
			}
		}

		// It outlives its request, a late watcher gets a snapshot, and a cancel stops what is at work.
		path = r.publish("start>slow>end start>held>end", r.llm("slow", "hang"), wt.Call("held", r.tool))
		stream = here.Stream(path+"/execute", `{"stream":true}`)
		id = stream.Until("node_progress").Text("execution_id")
		stream.Close()
		socket.Until("workflow.node_progress")
		late := there.Dial("")
		chattest.WantJSON(t, late.Until("workflow.snapshot").Data, `{"execution_id":"`+id+`","status":"running","node_executions":[{},{"content":"so far"},{"status":"running"}]}`)
		r.At(b.URL).Do("DELETE", path, nil).WantError(409, 30006)
		there.Do("POST", path+"/actions/cancel", `{"execution_id":"`+id+`"}`).WantData(`{"is_cancelled":true,"status":"cancelled"}`)
		chattest.WantJSON(t, late.Until("workflow.execution_end").Data, `{"status":"cancelled"}`)
		workflowsWantStages(t, there.Do("GET", path+"/executions/"+id, nil).Data(""), "held:cancelled slow:cancelled start:completed")
		chattest.Eventually(t, "the call has been dropped", func() bool { now, _ := r.site.Active(); return now == 0 })
		r.At(b.URL).Do("DELETE", path, nil).Want(204)

		// An approval is answered on another device, and the execution keeps its version meanwhile.
		ask := wt.N("ask", "approval", `"message":"Refund {{input.sum ?? 5}}?"`)
		path = r.publish("start>ask>yes>end ask:rejected>no>end", ask, r.llm("yes", "paid"), r.llm("no", "kept"), wt.N("end", "end", `"output":"{{yes.result ?? no.result}}"`))
		waiting := workflowsExecute(here, path, "").WantData(`{"status":"waiting","approvals":[{"node_id":"ask","status":"pending","arguments":{"message":"Refund 5?"}}]}`)
		other := workflowsExecute(here, path, "")
		there.Do("GET", path+"/executions?status=waiting", nil).WantData(`{"items":[{"status":"waiting"},{}]}`)
		r.Do("PATCH", path, chattest.Object{"graph": wt.Graph("start>end", workflowsEnd)}).Want(200)
		r.Do("POST", path+"/actions/publish", nil).Want(200)
		late.Send("chat.approve", "", chattest.Object{"approval_id": waiting.Data("approvals.0.approval_id"), "allow": true})
		workflowsAwait(here, fmt.Sprint(path, "/executions/", waiting.Data("execution_id")), "completed").WantData(`{"version":1,"outputs":{"result":"paid"}}`)
		execution, no := fmt.Sprint(path, "/executions/", other.Data("execution_id")), chattest.Object{"approval_id": other.Data("approvals.0.approval_id"), "allow": false}
		r.Do("POST", execution+"/actions/approve", no).WantError(404, 30007)
		there.Do("POST", execution+"/actions/approve", no).WantData(`{"status":"denied"}`)
		there.Do("POST", execution+"/actions/approve", no).WantError(409, 10005)
		workflowsAwait(here, execution, "completed").WantData(`{"outputs":{"result":"kept"},"approvals":[{"status":"denied"}]}`)
	}, agentsOnLoopback...)
}

func TestWorkflowFailuresRetriesAndBounds(t *testing.T) {
	_, r := workflowsAlone(t)
	const quickly = `"retry_delay_ms":0`
	path := r.publish("start>slow>end start>ask>end start>bad>end", r.llm("slow", "hang"), wt.N("ask", "approval", `"message":"?"`), r.llm("bad", "refuse"))
	events := r.Stream(path+"/execute?stream=true", nil).Through("execution_end")
	chattest.WantJSON(t, events[len(events)-2].Data, `{"code":60003,"node_id":"bad"}`)
	failed := r.Do("GET", path+"/executions/"+events[len(events)-1].Text("execution_id"), nil).WantData(`{"status":"failed"}`)
	if workflowsWantStages(t, failed.Data(""), "ask:cancelled bad:failed slow:cancelled start:completed"); events[len(events)-2].Type != "execution_error" {
		t.Errorf("the stream told %s", workflowsStory(events))
	}

	workflowsExecute(r.Client, r.publish("start>flaky1>end", wt.Call("flaky1", r.tool, quickly, `"retry_count":1`)), "").
		WantData(`{"error":{"code":40005,"node_id":"flaky1"},"node_executions":[{},{"attempt":2}]}`)
	workflowsExecute(r.Client, r.publish("start>flaky2>end", wt.Call("flaky2", r.tool, quickly, `"retry_count":5`)), "").
		WantData(`{"status":"completed","node_executions":[{},{"attempt":3,"inputs":{"name":"flaky2"},"outputs":{"result":{"call":3}}},{}]}`)
	workflowsExecute(r.Client, r.publish("start>a>end", r.llm("a", "hang", quickly, `"timeout_ms":20,"retry_count":1`)), "").
		WantData(`{"error":{"message":"node a failed: it did not finish within 20ms"},"node_executions":[{},{"attempt":2}]}`)
	expiring := workflowsBegin(r.Client, r.publish("start>ask>end", wt.N("ask", "approval", `"message":"?","timeout_ms":1`)))
	workflowsAwait(r.Client, expiring, "completed").WantData(`{"node_executions":[{},{"handle":"rejected","outputs":{"result":{"status":"expired"}}},{"status":"skipped"}]}`)

	var wide []wt.Node
	paths := ""
	for i := range 40 {
		wide, paths = append(wide, wt.Call(fmt.Sprint("held", i), r.tool)), fmt.Sprint(paths, " start>held", i, ">end")
	}
	execution := workflowsBegin(r.Client, r.publish(paths, wide...))
	chattest.Eventually(t, "sixteen calls are at work", func() bool { now, _ := r.site.Active(); return now == 16 })
	if started := len(workflowsStages(r.Do("GET", execution, nil).Data(""))); started != 17 {
		t.Errorf("%d nodes have started, want the start node and 16", started)
	}
	r.site.Release()
	workflowsAwait(r.Client, execution, "completed")
}

func TestWorkflowToolsAgentsAndKnowledge(t *testing.T) {
	_, r := workflowsAlone(t)
	decide := func(path string, allow bool, status string) *chattest.Response {
		t.Helper()
		key := fmt.Sprint(path, allow)
		waiting := r.Do("POST", path+"/execute", nil, "Idempotency-Key", key).WantData(`{"status":"waiting","approvals":[{"tool_name":"guarded"}]}`)
		execution := fmt.Sprint(path, "/executions/", waiting.Data("execution_id"))
		r.Do("POST", execution+"/actions/approve", chattest.Object{"approval_id": waiting.Data("approvals.0.approval_id"), "allow": allow}).Want(200)
		return r.Do("POST", path+"/execute", nil, "Idempotency-Key", key).WantData(`{"status":"` + status + `"}`)
	}
	path := r.publish("start>flaky>end", wt.Call("flaky", r.guarded, `"retry_count":2,"retry_delay_ms":0`))
	if decide(path, false, "failed").WantData(`{"error":{"code":10002},"node_executions":[{},{"attempt":1}]}`); r.site.Calls("flaky") != 0 {
		t.Error("a call was made without leave")
	}
	decide(path, true, "completed").WantData(`{"approvals":[{"status":"allowed"}],"node_executions":[{},{"attempt":3},{}]}`)

	agent := r.Do("POST", agentsPath, chattest.Object{"name": "a", "system_prompt": "p", "model_id": r.model, "tool_ids": []string{r.guarded}}).Want(201).ID()
	path = r.publish("start>a>end", wt.N("a", "agent", `"agent_id":"`+agent+`","message":"call guarded"`), wt.N("end", "end", `"output":"{{a.result.name}}"`))
	decide(path, true, "completed").WantData(`{"outputs":{"result":"by agent"}}`)
	r.Do("DELETE", agentsPath+"/"+agent, nil).WantError(409, 10005)

	base := kbCreate(r.Client, `{"name":"prices"}`)
	base.add("tea.txt", "Green tea costs 30 yuan.")
	_, site := mcpPaged(t, "shop", "open")
	tool := func(spec string) string {
		return `"tool_id":"` + r.Do("POST", "/api/v1/tools", spec).Want(201).ID() + `"`
	}
	server := mcpRegister(r.Client, "shop", "http", chattest.Object{"url": site.URL})
	path = r.publish("start>find>end start>sum>end start>mcp>end",
		wt.N("find", "knowledge", `"knowledge_ids":["`+base.id+`"],"query":"{{input.item}}"`),
		wt.N("sum", "tool", tool(agentsCalculator)+`,"inputs":"{{input.sum}}"`),
		wt.N("mcp", "tool", tool(`{"name":"m","type":"mcp","config":{"mcp_server_id":"`+server.id+`","tool_name":"open"}}`)),
		wt.N("end", "end", `"output":["{{find.result.sources[0].text}}","{{sum.result}}","{{mcp.result}}"]`))
	got := workflowsExecute(r.Client, path, `{"item":"tea","sum":{"expression":"6*7"}}`)
	if outputs := fmt.Sprint(got.Data("outputs.result")); !strings.HasPrefix(outputs, "[Green tea costs 30 yuan. ") || !strings.Contains(outputs, "42") || !strings.HasSuffix(outputs, " shop open]") {
		t.Errorf("got %s", got.Body)
	}
}

// A server that stops leaves its executions to the next, which goes on from their steps.
func TestExecutionsSurviveARestart(t *testing.T) {
	n, r := workflowsAlone(t)
	ask := wt.N("ask", "approval", `"message":"?"`)
	asking := workflowsBegin(r.Client, r.publish("start>first>ask>end start>second>end", wt.Call("first", r.tool), ask, wt.Call("second", r.guarded, `"timeout_ms":2000`),
		wt.N("end", "end", `"output":["{{first.result.call}}","{{second.result.call}}"]`)))
	cut := workflowsBegin(r.Client, r.publish("start>held1>end start>ask>end", wt.Call("held1", r.tool), ask))
	repeated := workflowsBegin(r.Client, r.publish("start>held2>end", wt.Call("held2", r.tool, `"retry_count":1`)))
	thinking := workflowsBegin(r.Client, r.publish("start>slow>end", r.llm("slow", "hang")))
	var approvals []any
	chattest.Eventually(t, "all are under way", func() bool {
		approvals = r.Do("GET", asking, nil).Data("approvals").([]any)
		now, _ := r.site.Active()
		return len(approvals) == 2 && now == 2 && r.Do("GET", cut, nil).Data("status") == "waiting" && r.Do("GET", thinking, nil).Data("node_executions.1") != nil
	})
	n.Stop()
	r.site.Release()
	c := r.At(servertest.Serve(t, n.Config).URL)

	workflowsAwait(c, cut, "failed").WantData(`{"error":{"code":10008,"node_id":"held1"},"approvals":[{"status":"expired"}]}`)
	workflowsAwait(c, repeated, "completed").WantData(`{"node_executions":[{},{"attempt":2,"inputs":{"name":"held2"},"outputs":{"result":{"call":2}}},{}]}`)
	chattest.Eventually(t, "the model is asked again", func() bool { return c.Do("GET", thinking, nil).Data("node_executions.1.attempt") == 2.0 })
	if now := c.Do("GET", asking, nil).Data("approvals"); fmt.Sprint(now) != fmt.Sprint(approvals) {
		t.Errorf("the approvals were %v, and are %v", approvals, now)
	}
	for _, a := range approvals {
		c.Do("POST", asking+"/actions/approve", chattest.Object{"approval_id": chattest.Dig(a, "approval_id"), "allow": true}).Want(200)
	}
	if workflowsAwait(c, asking, "completed").WantData(`{"outputs":{"result":[1,1]},"approvals":[{},{}]}`); r.site.Calls("held1") != 1 {
		t.Error("a call that was in flight was repeated")
	}
}

// With time to spare, a server that stops lets a call finish, and does not wait for a person.
func TestExecutionsAreHandedOverBetweenNodes(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t, nil, append(agentsOnLoopback, "LARKPAL_SHUTDOWN_GRACE", "1h")...)
	r := workflowsSetUp(t, n)
	execution := workflowsBegin(r.Client, r.publish("start>held>ask>end", wt.Call("held", r.tool), wt.N("ask", "approval", `"message":"?"`)))
	chattest.Eventually(t, "the call is in flight", func() bool { return r.site.Calls("held") == 1 })
	stopped := make(chan struct{})
	go func() { n.Stop(); close(stopped) }()
	chattest.Eventually(t, "the node drains", func() bool { return r.Do("GET", "/readyz", nil).Status != 200 })
	r.site.Release()
	chattest.Eventually(t, "the node has stopped", func() bool {
		select {
		case <-stopped:
			return true
		default:
			return false
		}
	})
	c := r.At(servertest.Serve(t, n.Config).URL)
	workflowsWantStages(t, workflowsAwait(c, execution, "waiting").Data(""), "ask:waiting held:completed start:completed")
}
