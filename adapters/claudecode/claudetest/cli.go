// Package claudetest runs the real Claude Code CLI against a scripted Messages API on loopback.
package claudetest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/larkpal/larkpal/adapters/claudecode"
)

// CLI returns the path of the pinned CLI, which it installs from npm into the
// user's cache the first time. If it cannot, it skips the test, unless CI is "true".
func CLI(t testing.TB) string {
	t.Helper()
	path, err := install()
	Require(t, err)
	return path
}

// Require skips a test for what the machine lacks, or fails it if CI is "true".
func Require(t testing.TB, lack error) {
	t.Helper()
	switch {
	case lack == nil:
	case os.Getenv("CI") == "true":
		t.Fatal(lack)
	default:
		t.Skip(lack)
	}
}

var install = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "larkpal", "claude-code-"+claudecode.Version)
	if path, err := binaryIn(dir); err == nil {
		return path, nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), "draft")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	npm := exec.Command("npm", "install", "--prefix", draft, "--ignore-scripts", "--no-audit", "--no-fund", "@anthropic-ai/claude-code@"+claudecode.Version)
	if output, err := npm.CombinedOutput(); err != nil {
		return "", fmt.Errorf("install Claude Code with npm: %w\n%s", err, output)
	}
	_ = os.Rename(draft, dir) // another package's tests may have been quicker
	return binaryIn(dir)
})

func binaryIn(dir string) (string, error) {
	found, _ := filepath.Glob(filepath.Join(dir, "node_modules", "@anthropic-ai", "claude-code-*", "claude"))
	if len(found) == 0 {
		return "", fmt.Errorf("%s has no Claude Code for this platform", dir)
	}
	return found[0], nil
}
