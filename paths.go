package larkpal

import (
	"cmp"
	"path/filepath"
)

func (c *Config) sqliteFile() string { return filepath.Join(c.Workspace, "larkpal.db") }

func (c *Config) sessionsDir() string { return filepath.Join(c.Workspace, ".sessions") }

func (c *Config) chatsDir() string { return filepath.Join(c.Workspace, ".chats") }

func (c *Config) scratchDir() string {
	return cmp.Or(c.CompletionDir, filepath.Join(c.Workspace, ".completions"))
}

// personaFile holds the operator's instructions for either runtime. Without a home there is none.
func (c *Config) personaFile() string {
	if c.Home == "" {
		return ""
	}
	return filepath.Join(c.Home, ".claude", "CLAUDE.md")
}
