package registry

import "github.com/larkpal/larkpal/hub/tool"

// candidate is a tool whose name may still have to change.
type candidate struct {
	tool.Tool
	source string // the id that it came by
	server string // that MCP server's name, if the id is a server's
}

// distinct renames tools that clash. One that the admin has named keeps its name, and a server's
// gains the server's. Any that clash even then gain a checksum of where they came from.
func distinct(found []candidate) []tool.Tool {
	renameClashes(found, func(c candidate) string {
		if c.server == "" {
			return c.Name
		}
		return tool.LegalName(c.server + "__" + c.OriginalName)
	})
	renameClashes(found, func(c candidate) string { return tool.Qualified(c.Name, c.source+c.OriginalName) })
	tools := make([]tool.Tool, len(found))
	for i, c := range found {
		tools[i] = c.Tool
	}
	return tools
}

func renameClashes(found []candidate, rename func(candidate) string) {
	bearers := map[string]int{}
	for _, c := range found {
		bearers[c.Name]++
	}
	for i, c := range found {
		if bearers[c.Name] > 1 {
			found[i].Name = rename(c)
		}
	}
}
