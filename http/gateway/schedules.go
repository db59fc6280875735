package gateway

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/task"
	"github.com/larkpal/larkpal/protocol"
)

// readPlanEdit returns what a request does to a plan. Fields that it leaves out stay as they are.
func readPlanEdit(w http.ResponseWriter, r *http.Request) (func(*task.Plan), error) {
	var body struct {
		Name         *string        `json:"name"`
		Prompt       *string        `json:"prompt"`
		Options      *promptOptions `json:"options"`
		Cron         string         `json:"cron"`
		Zone         *string        `json:"timezone"`
		RunAt        string         `json:"runAt"`
		Enabled      *bool          `json:"enabled"`
		Session      *string        `json:"sessionId"`
		SessionSnake *string        `json:"session_id"`
	}
	if err := api.ReadJSON(w, r, &body); err != nil {
		return nil, err
	}
	body.Cron = strings.TrimSpace(body.Cron)
	at, err := time.Parse(time.RFC3339, body.RunAt)
	if err != nil && body.RunAt != "" {
		return nil, protocol.Errorf(protocol.CodeInvalid, "runAt must be a time with its offset, such as 2030-01-31T09:00:00+08:00")
	}
	return func(plan *task.Plan) {
		setIfGiven(&plan.Name, body.Name)
		setIfGiven(&plan.Prompt.Text, body.Prompt)
		setIfGiven(&plan.Timing.Zone, body.Zone)
		setIfGiven(&plan.Conversation, cmp.Or(body.Session, body.SessionSnake))
		if body.Cron != "" || body.RunAt != "" {
			plan.Timing.Cron, plan.Timing.At = body.Cron, at.UTC()
		}
		if body.Options != nil {
			plan.Prompt.Options = body.Options.options()
		}
		if body.Enabled != nil {
			plan.Paused = !*body.Enabled
		}
	}, nil
}

func setIfGiven(field, given *string) {
	if given != nil {
		*field = *given
	}
}

func (a *TaskAPI) createSchedule(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	edit, err := readPlanEdit(w, r)
	if err != nil {
		return err
	}
	plan := task.Plan{Prompt: protocol.Prompt{Channel: "schedule", UserID: caller.UserID}}
	edit(&plan)
	return a.paying(w, r, caller, plan, !plan.Timing.At.IsZero(), func() error {
		s, err := a.Tasks.CreateSchedule(r.Context(), caller.User(), plan)
		if err == nil {
			api.WriteJSON(w, http.StatusCreated, viewSchedule(s))
		}
		return err
	})
}

// paying does a request, and charges for a plan's prompt if the request orders one firing of it.
// Otherwise schedules would be a way round the rate limit of an agent.
func (a *TaskAPI) paying(w http.ResponseWriter, r *http.Request, caller auth.Caller, plan task.Plan, fires bool, do func() error) error {
	if !fires {
		return do()
	}
	refund, err := a.Runs.Prepay(r.Context(), run.Submission{
		User: caller.User(), Conversation: plan.Conversation, Prompt: plan.Prompt, Toll: a.Limits.Toll(caller, w.Header()),
	})
	if err != nil {
		return err
	}
	if err = do(); err != nil {
		refund()
	}
	return err
}

func (a *TaskAPI) updateSchedule(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	edit, err := readPlanEdit(w, r)
	if err != nil {
		return err
	}
	current, err := a.Tasks.Schedule(r.Context(), caller.User(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	plan := current.Plan
	edit(&plan)
	return a.paying(w, r, caller, plan, !plan.Timing.At.IsZero() && !plan.Timing.At.Equal(current.Timing.At), func() error {
		s, err := a.Tasks.UpdateSchedule(r.Context(), caller.User(), current.ID, edit)
		if err == nil {
			api.WriteJSON(w, http.StatusOK, viewSchedule(s))
		}
		return err
	})
}

func (a *TaskAPI) listSchedules(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	schedules, err := a.Tasks.Schedules(r.Context(), caller.User())
	if err != nil {
		return err
	}
	views := make([]map[string]any, len(schedules))
	for i, s := range schedules {
		views[i] = viewSchedule(s)
	}
	api.WriteJSON(w, http.StatusOK, map[string]any{"scheduledTasks": views})
	return nil
}

func (a *TaskAPI) showSchedule(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	s, err := a.Tasks.Schedule(r.Context(), caller.User(), mux.Vars(r)["id"])
	if err == nil {
		api.WriteJSON(w, http.StatusOK, viewSchedule(s))
	}
	return err
}

func (a *TaskAPI) deleteSchedule(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	err := a.Tasks.DeleteSchedule(r.Context(), caller.User(), mux.Vars(r)["id"])
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (a *TaskAPI) runSchedule(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	s, err := a.Tasks.Schedule(r.Context(), caller.User(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	return a.paying(w, r, caller, s.Plan, true, func() error {
		t, err := a.Tasks.FireNow(r.Context(), caller.User(), s.ID)
		if err == nil {
			api.WriteJSON(w, http.StatusAccepted, viewTask(t))
		}
		return err
	})
}

func (a *TaskAPI) scheduleHistory(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	query := r.URL.Query()
	limit, err := pageLimit(query)
	if err != nil {
		return err
	}
	page, err := a.Tasks.Firings(r.Context(), caller.User(), mux.Vars(r)["id"], query.Get("cursor"), limit+1)
	if err != nil {
		return err
	}
	next := ""
	if len(page) > limit {
		page, next = page[:limit], page[limit-1].ID
	}
	api.WriteJSON(w, http.StatusOK, map[string]any{"history": viewTasks(page), "nextCursor": protocol.OrNull(next)})
	return nil
}

func viewSchedule(s *task.Schedule) map[string]any {
	options := s.Prompt.Options
	return map[string]any{
		"id": s.ID, "name": s.Name, "prompt": s.Prompt.Text, "enabled": !s.Paused, "sessionId": protocol.OrNull(s.Conversation),
		"options": promptOptions{MaxTurns: options.MaxTurns, Model: options.Model, MaxBudgetUSD: options.MaxBudgetUSD, Scenario: options.Scenario},
		"cron":    protocol.OrNull(s.Timing.Cron), "timezone": cmp.Or(s.Timing.Zone, "UTC"), "runAt": protocol.OrNull(stamp(s.Timing.At)),
		"nextRunAt": protocol.OrNull(stamp(s.NextAt)), "createdAt": stamp(s.CreatedAt), "updatedAt": stamp(s.UpdatedAt),
	}
}
