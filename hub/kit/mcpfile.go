package kit

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/larkpal/larkpal/hub/textfile"
	"github.com/larkpal/larkpal/protocol"
)

const mcpFileName = "mcp-servers.json"

// declaredServers merges the plugins' servers, the global file's and the user's, each over the one before.
func (o *Outfitter) declaredServers(ctx context.Context, user protocol.User, userID string) (map[string]server, error) {
	servers := maps.Clone(o.local.servers)
	for _, file := range []struct {
		title protocol.Phrase
		path  string
	}{{protocol.Phrasef("the global"), o.globalFile()}, {protocol.Phrasef("your"), o.userFile(ctx, user.Tenant, userID)}} {
		if file.path == "" {
			continue
		}
		layer, err := readServers(file.path)
		if err != nil {
			if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
				err = unreadable.Err
			}
			o.cfg.Log.ErrorContext(ctx, "an MCP file is broken", "path", file.path, "error", err)
			return nil, protocol.Errorf(protocol.CodeInternal, "%v %s is broken: %v", file.title, mcpFileName, err)
		}
		maps.Copy(servers, layer)
	}
	maps.DeleteFunc(servers, func(_ string, s server) bool { return s.Disabled })
	return servers, nil
}

func (o *Outfitter) globalFile() string {
	if o.cfg.Home == "" {
		return ""
	}
	return filepath.Join(o.cfg.Home, ".claude", mcpFileName)
}

// userFile returns where a user's file would be, or "". A userId is unique only
// within a tenant, so users/ serves none but the tenants that the operator names.
func (o *Outfitter) userFile(ctx context.Context, tenant, userID string) string {
	if !isFolderName(userID) {
		return ""
	}
	inUsers := filepath.Join("users", userID, mcpFileName)
	plain := filepath.Join(o.cfg.Workspace, inUsers)
	if slices.Contains(o.cfg.UsersTenants, tenant) {
		return plain
	}
	if _, err := os.Stat(plain); err == nil {
		o.cfg.Log.WarnContext(ctx, "an MCP file was passed over, as LARKPAL_USERS_TENANTS does not name the user's tenant", "path", plain, "tenant", tenant)
	}
	if !isFolderName(tenant) {
		return ""
	}
	return filepath.Join(o.cfg.Workspace, "tenants", tenant, inUsers)
}

func isFolderName(name string) bool {
	return filepath.IsLocal(name) && name != "." && !strings.ContainsAny(name, `/\`)
}

// readServers reads an MCP file. One that is absent or blank has no servers.
func readServers(path string) (map[string]server, error) {
	text, err := textfile.Read(path, MaxDocument)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return nil, err
	}
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var file struct {
		Servers map[string]server `json:"mcpServers"`
	}
	d := document(text)
	if err := d.decode(&file); err != nil {
		return nil, err
	}
	if file.Servers == nil && strings.Trim(text, "{} \t\r\n") != "" {
		return nil, d.fault("the servers must be in an object named mcpServers")
	}
	return file.Servers, settleServers(d, file.Servers)
}
