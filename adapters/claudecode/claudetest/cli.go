// Package claudetest runs the real Claude Code CLI against a scripted Messages API on loopback.
package claudetest

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/larkpal/larkpal/adapters/claudecode"
	"github.com/larkpal/larkpal/adapters/npmtest"
)

// CLI returns the path of the pinned CLI; see [npmtest.Install].
func CLI(t testing.TB) string {
	t.Helper()
	modules := npmtest.Install(t, "@anthropic-ai/claude-code", claudecode.Version)
	found, _ := filepath.Glob(filepath.Join(modules, "@anthropic-ai", "claude-code-*", "claude"))
	if len(found) == 0 {
		npmtest.Require(t, fmt.Errorf("%s has no Claude Code for this platform", modules))
	}
	return found[0]
}
