package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"
)

var vocabulary = []string{
	"the", " the", " of", " and", " to", " a", " in", " is", " that", " it", " with", " for", " you", " can",
	" answer", " stream", " request", " server", " message", " function", " example", " value", " token", " result",
	"ing", "ed", "s", "tion", "ly", ",", ".", ":", " (", ")", " \"", "\"", "**", "`", "\n", "\n\n", "- ", " <", "42",
	"的", "是", "在", "我们", "可以", "一个", "问题", "数据", "模型", "用户", "回答", "需要", "通过", "实时", "，", "。",
	"😀", "🚀", " ✅", "👍🏽",
}

// Workload says which tokens are produced, and how fast.
type Workload struct {
	Conversations int
	Rate          int // tokens a second in each conversation
	Tokens        int // in each answer
}

// script returns a conversation's answer. Each has its own, so that a token
// which reaches the wrong user is noticed.
func (w Workload) script(conversation int) []string {
	random := rand.New(rand.NewPCG(uint64(conversation), 0))
	tokens := make([]string, w.Tokens)
	for i := range tokens {
		tokens[i] = vocabulary[random.IntN(len(vocabulary))]
	}
	return tokens
}

// instant is a time in Unix nanoseconds, a clock that all the processes share.
type instant = int64

func now() instant { return time.Now().UnixNano() }

// generator stands in for a model, on either side.
type generator struct {
	Workload

	begun chan struct{}
	epoch time.Time // set before begun is closed

	mu       sync.Mutex
	produced [][]instant // by conversation and token; set when an answer is complete
}

func newGenerator(w Workload) *generator {
	return &generator{Workload: w, begun: make(chan struct{}), produced: make([][]instant, w.Conversations)}
}

// begin releases the answers. It is called once.
func (g *generator) begin() {
	g.epoch = time.Now()
	close(g.begun)
}

// answer emits the script of the conversation whose number is the prompt. The
// schedule is absolute, so a slow emit does not lighten the load.
func (g *generator) answer(ctx context.Context, prompt string, emit func(token string) error) error {
	conversation, err := strconv.Atoi(prompt)
	if err != nil || conversation < 0 || conversation >= g.Conversations {
		return fmt.Errorf("the prompt is not a number below %d", g.Conversations)
	}
	script, produced := g.script(conversation), make([]instant, g.Tokens)
	select {
	case <-g.begun:
	case <-ctx.Done():
		return ctx.Err()
	}

	period := time.Second / time.Duration(g.Rate)
	due := g.epoch.Add(period * time.Duration(conversation) / time.Duration(g.Conversations))
	for i, token := range script {
		time.Sleep(time.Until(due)) // cheaper than a select, and its cost is in every figure
		if err := ctx.Err(); err != nil {
			return err
		}
		produced[i] = now()
		if err := emit(token); err != nil {
			return err
		}
		due = due.Add(period)
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	g.produced[conversation] = produced
	return nil
}

// times returns when each token of each complete answer was produced.
func (g *generator) times() [][]instant {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.produced)
}
