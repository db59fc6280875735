package larkpal

import "context"

// FeishuConfig is the part of a [Config] for the Feishu bot and login.
type FeishuConfig struct{}

func (s *Server) startFeishu(context.Context, *Config) error { return nil }
