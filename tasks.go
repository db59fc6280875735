package larkpal

import (
	"context"
	"errors"
	"time"

	"github.com/larkpal/larkpal/adapters/callback"
	"github.com/larkpal/larkpal/http/gateway"
	"github.com/larkpal/larkpal/hub/task"
)

// TaskConfig is the part of a [Config] for completions, executions and schedules.
// docs/tasks.md explains each variable.
type TaskConfig struct {
	TaskConcurrency     int           `env:"LARKPAL_TASK_CONCURRENCY" envDefault:"8"`
	MaxOpenTasks        int           `env:"LARKPAL_MAX_OPEN_TASKS" envDefault:"1000"`
	TaskTimeout         time.Duration `env:"LARKPAL_TASK_TIMEOUT" envDefault:"10m"`
	TaskRetention       time.Duration `env:"LARKPAL_TASK_RETENTION" envDefault:"168h"`
	MaxUserSchedules    int           `env:"LARKPAL_MAX_USER_SCHEDULES" envDefault:"20"`
	ScheduleMinInterval time.Duration `env:"LARKPAL_SCHEDULE_MIN_INTERVAL" envDefault:"5m"`
}

func (c *TaskConfig) taskLimits() (task.Limits, error) {
	var errs faults
	errs.require(c.TaskConcurrency >= 1, "LARKPAL_TASK_CONCURRENCY must be 1 or more")
	errs.require(c.MaxOpenTasks >= 1, "LARKPAL_MAX_OPEN_TASKS must be 1 or more")
	errs.require(c.TaskTimeout >= time.Second, "LARKPAL_TASK_TIMEOUT must be 1s or more")
	errs.require(c.TaskRetention >= time.Second, "LARKPAL_TASK_RETENTION must be 1s or more")
	errs.require(c.MaxUserSchedules >= 0, "LARKPAL_MAX_USER_SCHEDULES must not be negative")
	errs.require(c.ScheduleMinInterval >= time.Second, "LARKPAL_SCHEDULE_MIN_INTERVAL must be 1s or more")
	return task.Limits{
		Running: c.TaskConcurrency, Open: c.MaxOpenTasks, Timeout: c.TaskTimeout, Retention: c.TaskRetention,
		Schedules: c.MaxUserSchedules, MinFiringGap: c.ScheduleMinInterval,
	}, errors.Join(errs...)
}

func (s *Server) startTasks(_ context.Context, cfg *Config) error {
	limits, err := cfg.taskLimits()
	if err != nil {
		return err
	}
	tasks := task.New(task.Config{
		Hub: s.hub, Runs: s.runs, Store: s.store, Courier: callback.New(s.secrets.api), Limits: limits, Draining: s.draining.Load, Log: s.log,
	})
	s.onClose(tasks.Close)
	s.apis = append(s.apis, (&gateway.TaskAPI{Gate: s.gate(), Runs: s.runs, Tasks: tasks, BindChat: s.bindChat}).Mount)
	return nil
}
