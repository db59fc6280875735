package task

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// MaxScheduledPrompt bounds the bytes of a schedule's prompt.
	MaxScheduledPrompt = 64 << 10
	// firingsPerUser is how many of one user's schedules run at once.
	firingsPerUser = 2
)

// Plan is what a user says of a schedule.
type Plan struct {
	Name   string          `json:"name,omitempty"`
	Prompt protocol.Prompt `json:"prompt"`
	Timing Timing          `json:"timing"`
	Paused bool            `json:"paused,omitempty"`
	// Conversation gets the answers. While it is empty, as it is again once the
	// user deletes that conversation, the next firing makes one. It is stored apart.
	Conversation string `json:"-"`
}

// Schedule is a user's prompt that becomes a task at set times.
type Schedule struct {
	ID   string
	User protocol.User
	Plan
	NextAt               time.Time // zero if it is paused, or has no firing left
	CreatedAt, UpdatedAt time.Time
}

// CreateSchedule stores a schedule.
func (m *Manager) CreateSchedule(ctx context.Context, user protocol.User, plan Plan) (*Schedule, error) {
	now, err := m.store.Now(ctx)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(plan.Timing.check(now, m.limits.MinFiringGap), m.checkPlan(ctx, user, plan)); err != nil {
		return nil, err
	}
	s := &Schedule{ID: protocol.NewID(schedulePrefix), User: user, Plan: plan, CreatedAt: now, UpdatedAt: now}
	if err := s.aim(now); err != nil {
		return nil, err
	}
	return s, m.store.AddSchedule(ctx, s, m.limits.Schedules)
}

// UpdateSchedule changes a schedule's plan, and may call edit more than once.
// The next firing moves only if the timing changes, or the schedule is paused or resumed.
func (m *Manager) UpdateSchedule(ctx context.Context, user protocol.User, id string, edit func(*Plan)) (*Schedule, error) {
	trial, err := m.Schedule(ctx, user, id)
	if err != nil {
		return nil, err
	}
	// Pausing must work even when what the prompt names, such as its scenario, is gone.
	unedited := trial.Plan
	if edit(&trial.Plan); !trial.sameWork(unedited) {
		if err := m.checkPlan(ctx, user, trial.Plan); err != nil {
			return nil, err
		}
	}
	return m.store.ChangeSchedule(ctx, user, id, func(s *Schedule, now time.Time, _ bool) (*Draft, error) {
		old := s.Plan
		edit(&s.Plan)
		s.UpdatedAt = now
		if !s.Timing.equal(old.Timing) {
			if err := s.Timing.check(now, m.limits.MinFiringGap); err != nil {
				return nil, err
			}
		} else if s.Paused == old.Paused {
			return nil, nil
		}
		return nil, s.aim(now)
	})
}

func (p Plan) sameWork(other Plan) bool {
	return p.Name == other.Name && p.Conversation == other.Conversation && p.Prompt.Text == other.Prompt.Text && p.Prompt.Options == other.Prompt.Options
}

func (m *Manager) checkPlan(ctx context.Context, user protocol.User, plan Plan) error {
	if len(plan.Prompt.Text) > MaxScheduledPrompt {
		return protocol.TooLarge("a scheduled prompt", MaxScheduledPrompt)
	}
	if err := run.CheckName("the name", plan.Name); err != nil {
		return err
	}
	return m.checkRun(ctx, user, plan.Conversation, Input{Prompt: plan.Prompt})
}

// aim sets NextAt to the first firing after now.
func (s *Schedule) aim(now time.Time) (err error) {
	if s.NextAt = (time.Time{}); !s.Paused {
		s.NextAt, err = s.Timing.Next(now)
	}
	return err
}

// Schedule returns one of a user's schedules.
func (m *Manager) Schedule(ctx context.Context, user protocol.User, id string) (*Schedule, error) {
	return m.store.Schedule(ctx, user, id)
}

// Schedules returns all of a user's schedules, oldest first.
func (m *Manager) Schedules(ctx context.Context, user protocol.User) ([]*Schedule, error) {
	return m.store.Schedules(ctx, user)
}

// DeleteSchedule removes a schedule and cancels its open task. Its conversation stays.
func (m *Manager) DeleteSchedule(ctx context.Context, user protocol.User, id string) error {
	return m.store.DeleteSchedule(ctx, user, id)
}

// Firings returns a schedule's tasks, newest first, from the one before the task with the id before.
func (m *Manager) Firings(ctx context.Context, user protocol.User, id, before string, limit int) ([]*Task, error) {
	if before != "" && !protocol.IsID(taskPrefix, before) {
		return nil, invalid("the cursor is not one that this list gave")
	}
	if _, err := m.Schedule(ctx, user, id); err != nil {
		return nil, err
	}
	return m.store.Firings(ctx, id, before, limit)
}

// FireNow makes a task of a schedule, paused or not, and leaves its next firing as it is.
func (m *Manager) FireNow(ctx context.Context, user protocol.User, id string) (*Task, error) {
	var firing *Draft
	_, err := m.store.ChangeSchedule(ctx, user, id, func(s *Schedule, _ time.Time, busy bool) (*Draft, error) {
		if busy {
			return nil, protocol.Errorf(protocol.CodeConflict, "the scheduled task is still running")
		}
		firing = m.firing(s)
		return firing, nil
	})
	if err != nil {
		return nil, err
	}
	m.mayStart.Wake()
	return m.store.Task(ctx, firing.ID)
}

func (m *Manager) fireDue(ctx context.Context) error {
	for {
		due, err := m.store.DueSchedules(ctx, choreBatch)
		for _, s := range due {
			_, failed := m.store.ChangeSchedule(ctx, s.User, s.ID, m.fireIfDue)
			err = errors.Join(err, unlessGone(failed))
			m.mayStart.Wake()
		}
		if err != nil || len(due) < choreBatch {
			return err
		}
	}
}

// fireIfDue is a [Change]. It aims from now, so that all missed firings make one.
func (m *Manager) fireIfDue(s *Schedule, now time.Time, busy bool) (*Draft, error) {
	if s.NextAt.IsZero() || s.NextAt.After(now) {
		return nil, nil // another node was first
	}
	firing := m.firing(s)
	if firing.DueAt = s.NextAt; busy {
		firing.Status = Skipped
	}
	return firing, s.aim(now)
}

func (m *Manager) firing(s *Schedule) *Draft {
	d := m.newDraft(Request{User: s.User, Conversation: s.Conversation, Input: Input{Prompt: s.Prompt}})
	d.Lane, d.Schedule, d.Group = Scheduled, s.ID, Group{fmt.Sprintf("user %q %q", s.User.Tenant, s.User.OpenID), firingsPerUser}
	return &d
}
