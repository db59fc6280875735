package larkpal

import "context"

// TaskConfig is the part of a [Config] for completions, executions and schedules.
type TaskConfig struct{}

func (s *Server) startTasks(context.Context, *Config) error { return nil }
