package feishu_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/adapters/feishu/feishutest"
	"github.com/larkpal/larkpal/http/servertest"
)

// doctor returns what was found, and the faults.
func (w *world) doctor(variables ...string) (found, faults string) {
	cfg := w.config(variables...)
	cfg.Runtime = nil
	larkpal.Doctor(w.Context(), cfg, func(f larkpal.Finding) {
		if f.Fault != nil {
			faults += fmt.Sprintf("%s: %v\n", f.Subject, f.Fault)
		} else {
			found += fmt.Sprintf("%s: %s %s\n", f.Subject, f.Found, f.Advice)
		}
	})
	return found, faults
}

// checkDoctorOn borrows another test's cluster, which is slow to start.
func (w *world) checkDoctorOn(c *servertest.Cluster) {
	found, _ := w.doctor(inCluster(c)...)
	w.has(found, "Database: PostgreSQL", "Redis: reachable")
	_, faults := w.doctor(append(inCluster(c), "LARKPAL_REDIS_URL", "redis://:wrong-secret@"+closedAddress(w.T))...)
	w.has(faults, "Check that Redis is running")
	w.lacks(faults, "wrong-secret")
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	w := newWorld(t, feishutest.Config{Second: second})
	found, faults := w.doctor()
	w.has(found, "Database: SQLite", "Redis: not used", "It has no model", "Test bot", feishutest.Tenant, console+"/api/chat/sign-in/feishu/callback", "LARK_ADMINS is empty")
	if faults != "" || w.calls("send") > 0 {
		t.Errorf("%d messages sent; faults: %s", w.calls("send"), faults)
	}

	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer model.Close()
	closed := closedAddress(t)
	for want, variables := range map[string][]string{
		"Copy LARK_APP_ID":                 {"LARK_APP_SECRET", "wrong-secret"},
		"can be reached from here":         {"LARK_DOMAIN", "http://" + closed},
		"Check that PostgreSQL is running": {"LARKPAL_DATABASE_URL", "postgres://u:wrong-secret@" + closed + "/db"},
		"LARKPAL_AGENT_LLM_API_KEY":        {"LARKPAL_AGENT_LLM_BASE_URL", model.URL, "LARKPAL_AGENT_LLM_MODEL", "m", "LARKPAL_AGENT_LLM_API_KEY", "wrong-secret"},
	} {
		_, faults := w.doctor(variables...)
		w.has(faults, want)
		w.lacks(faults, "wrong-secret")
	}

	w.lark.Intercept(func(c feishutest.Call) *feishutest.Refusal {
		if c.API == "token" {
			return nil
		}
		return &feishutest.Refusal{Status: http.StatusBadRequest, Code: 99991672}
	})
	_, faults = w.doctor()
	w.has(faults, "Add the Bot feature", "cardkit:card:write", "tenant:tenant:readonly")
}

func TestSettingsThatCannotWorkStopTheStart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, feishutest.Config{})
	for variable, value := range map[string]string{
		"LARK_APP_SECRET": "", "LARK_DOMAIN": "feishu.cn", "LARK_LANGUAGE": "fr", "LARK_EVENT_MODE": "webhook",
		"LARK_ADMINS": "ann@example.com", "LARK_ALLOWED_USERS": "on_1", "LARK_ALLOWED_CHATS": "ou_1",
	} {
		_, err := larkpal.New(t.Context(), w.config(variable, value))
		w.has(fmt.Sprint(err), variable)
	}
}
