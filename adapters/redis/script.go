package redis

import (
	"context"

	goredis "github.com/redis/go-redis/v9"
)

// script is Lua that is called in pipelines, where a [goredis.Script] cannot load itself.
type script struct{ source, hash string }

func newScript(source string) script { return script{source, goredis.NewScript(source).Hash()} }

// call is one use of a script.
type call struct {
	keys  []any
	args  []any
	reply *goredis.Cmd
}

// run sends the calls in one pipeline, followed by any other commands, and sets
// their replies. The calls take effect in any order, each at most once.
func (s script) run(ctx context.Context, pipe goredis.Pipeliner, calls []*call, others ...goredis.Cmder) {
	for _, c := range calls {
		c.queue(ctx, pipe, "evalsha", s.hash)
	}
	_ = pipe.BatchProcess(ctx, others...) // only queues
	if _, err := pipe.Exec(ctx); err == nil {
		return
	}
	for _, c := range calls {
		if goredis.HasErrorPrefix(c.reply.Err(), "NOSCRIPT") {
			c.queue(ctx, pipe, "eval", s.source)
		}
	}
	_, _ = pipe.Exec(ctx) // each reply has its own error
}

func (c *call) queue(ctx context.Context, pipe goredis.Pipeliner, command, script string) {
	words := make([]any, 0, 3+len(c.keys)+len(c.args))
	words = append(append(append(words, command, script, len(c.keys)), c.keys...), c.args...)
	c.reply = goredis.NewCmd(ctx, words...)
	_ = pipe.Process(ctx, once{c.reply}) // only queues
}

// once is a command that a cluster client may redirect, but must not repeat.
type once struct{ *goredis.Cmd }

func (once) NoRetry() bool { return true }
