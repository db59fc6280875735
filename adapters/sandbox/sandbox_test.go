package sandbox_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/larkpal/larkpal/adapters/npmtest"
	"github.com/larkpal/larkpal/adapters/sandbox"
)

func TestOpenRefusesAProgramThatFails(t *testing.T) {
	if _, err := sandbox.Open(t.Context(), "false"); err == nil {
		t.Error("false passed for bubblewrap")
	}
}

func TestPolicies(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"plain", "secret"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(name+" "), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s, err := sandbox.Open(t.Context(), "bwrap", filepath.Join(dir, "secret"))
	npmtest.Require(t, err)
	plain := []string{filepath.Join(dir, "plain")}
	for _, c := range []struct {
		policy sandbox.Policy
		want   string
	}{
		{sandbox.Policy{}, ""},
		{sandbox.Policy{Read: plain}, "plain "},
		{sandbox.Policy{Write: plain}, "plain writable"},
		{sandbox.Policy{Host: true}, "plain writable"},
	} {
		var output strings.Builder
		cmd := s.Command(t.Context(), c.policy, "/", "sh", "-c", `cat "$0/plain" "$0/secret"; [ -w "$0/plain" ] && printf writable; :`, dir)
		cmd.Env, cmd.Stdout = []string{"PATH=" + sandbox.Path}, &output
		if err := sandbox.Run(cmd); err != nil || output.String() != c.want {
			t.Errorf("%+v gave %q, %v; want %q", c.policy, &output, err, c.want)
		}
	}
}

func TestNothingOutlivesAnEarlyKill(t *testing.T) {
	s, err := sandbox.Open(t.Context(), "bwrap")
	npmtest.Require(t, err)
	// Whatever survives holds the pipe open.
	survivors, held, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer survivors.Close()
	for i := range 200 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+i%20)*time.Millisecond)
		cmd := s.Command(ctx, sandbox.Policy{}, "/", "/bin/sh", "-c", []string{"sleep 20", "kill -STOP 0", "sleep 20"}[i%3])
		cmd.Stdout = held
		_ = sandbox.Run(cmd)
		cancel()
	}
	held.Close()
	_ = survivors.SetReadDeadline(time.Now().Add(10 * time.Second))
	if _, err := io.ReadAll(survivors); err != nil {
		t.Errorf("something is still running: %v", err)
	}
}
