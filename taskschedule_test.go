package larkpal_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/larkpal/larkpal/http/chattest"
)

func newSchedule(owner chattest.Client, plan object) (route string) {
	owner.T.Helper()
	return scheduleRoute + "/" + owner.Do("POST", scheduleRoute, plan).Want(http.StatusCreated).Text("id")
}

// awaitFirings returns a schedule's history once its statuses, newest first, satisfy a condition.
func awaitFirings(owner chattest.Client, route string, holds func(statuses string) bool) (history []any) {
	owner.T.Helper()
	chattest.Eventually(owner.T, "the history is as expected", func() bool {
		history = owner.Do("GET", route+"/history?limit=200", nil).Want(http.StatusOK).JSON["history"].([]any)
		return holds(column(history, "status"))
	})
	return history
}

func firingsAre(want string) func(string) bool { return func(got string) bool { return got == want } }

func TestScheduledTasks(t *testing.T) {
	onTaskNodes(t, []string{"LARKPAL_MAX_USER_SCHEDULES", "2"}, func(t *testing.T, w *taskWorker, a, b *node) {
		alice := a.User("alice")
		elsewhere := alice.At(b.URL)
		route := newSchedule(alice, object{"name": "新年", "prompt": "greet", "cron": "0 9 1 1 *", "timezone": "Asia/Shanghai", "options": object{"maxTurns": 4}})
		shown := elsewhere.Do("GET", route, nil)
		contains(t, "the schedule", shown.JSON, `{"name": "新年", "enabled": true, "sessionId": null, "runAt": null, "options": {"maxTurns": 4}}`)
		equal(t, "9:00 in Shanghai", shown.Text("nextRunAt")[4:19], "-01-01T01:00:00")
		equal(t, "9:00 in New York", alice.Do("PATCH", route, object{"timezone": "America/New_York"}).Text("nextRunAt")[4:19], "-01-01T14:00:00")
		contains(t, "paused", alice.Do("PATCH", route, object{"enabled": false}).JSON, `{"nextRunAt": null, "prompt": "greet"}`)

		// Answers share a session, which is replaced if the user deletes it.
		fire := func(statuses string) string {
			elsewhere.Do("POST", route+"/run", nil).Want(http.StatusAccepted)
			return awaitFirings(alice, route, firingsAre(statuses))[0].(object)["sessionId"].(string)
		}
		session := fire("success")
		equal(t, "the second firing's session", fire("success,success"), session)
		equal(t, "the answer there", alice.Answers(session)[1].Content, "re: greet")
		alice.Do("DELETE", "/api/chat/sessions/"+session, nil).Want(http.StatusNoContent)
		session = fire("success,success,success")
		equal(t, "the schedule's session", alice.Do("GET", route, nil).Text("sessionId"), session)
		page := alice.Do("GET", route+"/history?limit=2", nil)
		rest := alice.Do("GET", route+"/history?cursor="+page.Text("nextCursor"), nil)
		equal(t, "the pages, without the results in the deleted session", column(page.JSON["history"], "result")+"|"+column(rest.JSON["history"], "result"), "re: greet,<nil>|<nil>")

		for _, other := range []chattest.Client{b.User("bob"), chattest.SignIn(t, b.URL, secret, "rival", "alice")} {
			equal(t, "another's list", column(other.Do("GET", scheduleRoute, nil).JSON["scheduledTasks"], "id"), "")
			for _, request := range []string{"GET ", "PATCH ", "DELETE ", "POST /run", "GET /history"} {
				method, path, _ := strings.Cut(request, " ")
				other.Do(method, route+path, object{"prompt": "mine"}).WantError(http.StatusNotFound, 10003)
			}
			other.Do("POST", scheduleRoute, object{"prompt": "hi", "cron": "@daily", "sessionId": session}).WantError(http.StatusNotFound, 10003)
		}
		a.Anonymous().Do("GET", scheduleRoute, nil).WantError(http.StatusUnauthorized, 10001)
		alice.Do("GET", scheduleRoute+"/%00", nil).WantError(http.StatusNotFound, 10003)

		before := string(alice.Do("GET", scheduleRoute, nil).Body)
		for cause, plan := range map[string]object{
			"cannot be read":  {"cron": "61 * * * *"},
			"five years":      {"cron": "0 0 30 2 *"},
			"every 5m":        {"cron": "0,58 0,23 * * *"},
			"goes in":         {"cron": "CRON_TZ=Asia/Tokyo 0 9 * * *"},
			"IANA":            {"cron": "@daily", "timezone": "Mars/Olympus"},
			"either":          {"cron": "@daily", "runAt": "2999-01-01T00:00:00Z"},
			"future":          {"runAt": "2001-01-01T00:00:00Z"},
			"offset":          {"runAt": "2999-01-01 09:00"},
			"prompt is empty": {"cron": "@daily", "prompt": ""},
		} {
			if plan["prompt"] == nil {
				plan["prompt"] = "hi"
			}
			for method, path := range map[string]string{"POST": scheduleRoute, "PATCH": route} {
				if message := alice.Do(method, path, plan).WantError(http.StatusBadRequest, 10000).Text("message"); !strings.Contains(message, cause) {
					t.Errorf("%s %v: %q does not name %q", method, plan, message, cause)
				}
			}
		}
		equal(t, "the list after refusals", string(alice.Do("GET", scheduleRoute, nil).Body), before)

		stuck := newSchedule(alice, object{"prompt": "hang", "cron": "@yearly", "sessionId": session})
		alice.Do("POST", scheduleRoute, object{"prompt": "third", "cron": "@yearly"}).WantError(http.StatusTooManyRequests, 10006)
		alice.Do("POST", stuck+"/run", nil).Want(http.StatusAccepted)
		elsewhere.Do("POST", stuck+"/run", nil).WantError(http.StatusConflict, 10005)
		w.await(t, "hang")
		elsewhere.Do("DELETE", stuck, nil).Want(http.StatusNoContent)
		equal(t, "the answers", statuses(alice.Answers(session)), statuses([]chattest.Message{{Status: "completed"}, {Status: "cancelled"}}))
		alice.Do("GET", stuck, nil).WantError(http.StatusNotFound, 10003)
	})
}

func TestScheduleErrorsNameTheirField(t *testing.T) {
	t.Parallel()
	n := start(t, reportKit)
	alice := n.User("alice")
	for field, plan := range map[string]object{
		"cron":     {"prompt": "hi", "cron": "* * * * *"},
		"timezone": {"prompt": "hi", "cron": "@daily", "timezone": "Mars/Olympus"},
		"runAt":    {"prompt": "hi", "runAt": "2001-01-01T00:00:00Z"},
	} {
		refusal := alice.Do("POST", scheduleRoute, plan).WantError(http.StatusBadRequest, 10000)
		equal(t, "the field", column(refusal.JSON["errors"], "field"), field)
		equal(t, "its message", column(refusal.JSON["errors"], "message"), refusal.Text("message"))
	}
	equal(t, "a refusal in Chinese", n.Anonymous().Do("GET", scheduleRoute, nil, "Accept-Language", "zh-CN").Text("message"), "需要提供 Bearer 令牌")
}

func TestScheduledTasksFireOncePerCluster(t *testing.T) {
	onTaskNodes(t, []string{"LARKPAL_SCHEDULE_MIN_INTERVAL", "1s"}, func(t *testing.T, w *taskWorker, a, b *node) {
		alice := a.User("alice")
		socket := alice.At(b.URL).Dial("")
		often := newSchedule(alice, object{"prompt": "often", "cron": "@every 1s"})
		contains(t, "a firing on the user's devices", socket.Until("chat.message").Data, `{"content": "often", "channel": "schedule"}`)
		slow := newSchedule(b.User("bob"), object{"prompt": "hang", "cron": "@every 1s"})
		once := newSchedule(alice, object{"prompt": "once", "runAt": time.Now().Add(3 * time.Second)})

		awaitFirings(alice, once, firingsAre("success"))
		contains(t, "after its one firing", alice.Do("GET", once, nil).JSON, `{"nextRunAt": null}`)
		awaitFirings(b.User("bob"), slow, func(statuses string) bool { return strings.HasSuffix(statuses, "skipped,running") })
		awaitFirings(alice, often, func(statuses string) bool { return strings.Count(statuses, "success") >= 3 })
		alice.Do("PATCH", often, object{"enabled": false}).Want(http.StatusOK)
		history := awaitFirings(alice, often, func(statuses string) bool {
			return !strings.Contains(statuses, "queued") && !strings.Contains(statuses, "running")
		})
		equal(t, "firings for different times", len(slices.Compact(strings.Split(column(history, "scheduledAt"), ","))), len(history))
		equal(t, "runs", fmt.Sprint(w.count("once"), w.count("hang"), w.count("often")), fmt.Sprint(1, 1, strings.Count(column(history, "status"), "success")))
	})
}

func TestScheduledTaskMakesUpForMissedFiringsOnce(t *testing.T) {
	t.Parallel()
	old := start(t, echo)
	alice := old.User("alice")
	route := newSchedule(alice, object{"prompt": "hi", "cron": "@yearly"})
	next := alice.Do("GET", route, nil).Text("nextRunAt")
	old.Stop()
	_, err := sqliteOf(t, old).Exec(`UPDATE schedules SET next_at = ?`, time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro())
	must(t, err)

	alice = alice.At(serve(t, old.Config).URL)
	equal(t, "the firing is for", column(awaitFirings(alice, route, firingsAre("success")), "scheduledAt")[:10], "2020-01-01")
	equal(t, "the next firing", alice.Do("GET", route, nil).Text("nextRunAt"), next)
}
