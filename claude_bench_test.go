package larkpal_test

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/adapters/claudecode/claudetest"
	"github.com/larkpal/larkpal/http/chattest"
)

// BenchmarkClaudeFirstToken times a prompt to its first token, on a bare CLI and
// through a WebSocket. They take turns, so both have the same length of context.
func BenchmarkClaudeFirstToken(b *testing.B) {
	model := claudetest.NewServer(b)
	bare, hub := bareClaude(b, model), claudeBehindHub(b, model)
	bare()
	hub()
	var bareTimes, hubTimes []time.Duration
	for b.Loop() {
		bareTimes, hubTimes = append(bareTimes, bare()), append(hubTimes, hub())
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(bareTimes), "bare-ms")
	b.ReportMetric(median(hubTimes), "hub-ms")
	b.ReportMetric(median(hubTimes)-median(bareTimes), "added-ms")
}

func bareClaude(b *testing.B, model *claudetest.Server) (ask func() time.Duration) {
	cli := exec.CommandContext(b.Context(), claudetest.CLI(b), "-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json",
		"--include-partial-messages", "--permission-mode=default", "--permission-prompt-tool=stdio", "--setting-sources=user", "--strict-mcp-config",
		"--tools=Read,Write,Edit,NotebookEdit,Glob,Grep,AskUserQuestion,Bash")
	cli.Dir, cli.Env = b.TempDir(), []string{
		"PATH=/usr/bin:/bin", "HOME=" + b.TempDir(), "TMPDIR=" + b.TempDir(),
		"ANTHROPIC_API_KEY=" + claudetest.Key, "ANTHROPIC_BASE_URL=" + model.URL, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	}
	stdin, _ := cli.StdinPipe() // Start reports a failure of either
	stdout, _ := cli.StdoutPipe()
	if err := cli.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = cli.Wait() })
	lines := bufio.NewScanner(stdout)
	until := func(text string) {
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return
			}
		}
		b.Fatal("the CLI has exited")
	}
	return func() time.Duration {
		began := time.Now()
		fmt.Fprintln(stdin, `{"type":"user","client_composed":true,"message":{"role":"user","content":"hi"}}`)
		until(`"text_delta"`)
		defer until(`"type":"result"`)
		return time.Since(began)
	}
}

func claudeBehindHub(b *testing.B, model *claudetest.Server) (ask func() time.Duration) {
	vars := map[string]string{"HOME": b.TempDir(), "LARKPAL_API_SECRET": secret}
	for pair := range slices.Chunk(claudeVariables(b, model), 2) {
		vars[pair[0]] = pair[1]
	}
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	cfg, err := larkpal.LoadConfig(vars)
	check(err)
	cfg.Log = slog.New(slog.DiscardHandler)
	server, err := larkpal.New(b.Context(), cfg)
	check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- server.Serve(ctx, listener) }()
	b.Cleanup(func() {
		stop()
		check(<-served)
	})
	alice := chattest.SignIn(b, "http://"+listener.Addr().String(), secret, "acme", "alice")
	socket, session := alice.Dial(""), alice.NewSession()
	return func() time.Duration {
		began := time.Now()
		socket.Send("chat.send", "req", object{"conversation_id": session, "message": "hi"})
		socket.Until("chat.delta")
		defer socket.Until("chat.end")
		return time.Since(began)
	}
}
