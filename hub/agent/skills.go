package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/files"
)

// skills are named in the system prompt, and read only when the model wants one.
type skills []run.Skill

func (s skills) catalogue() string {
	lines := []string{"You have these skills. When one fits the task, read its instructions with read_skill first, and follow them."}
	for _, skill := range s {
		lines = append(lines, "- "+skill.Name+": "+strings.Join(strings.Fields(skill.Description), " "))
	}
	return strings.Join(lines, "\n")
}

func (s skills) tool(page int) tool.Tool {
	return tool.Tool{
		Name:        "read_skill",
		Description: "Reads a skill's instructions, or another of its files that they mention.",
		Parameters: json.RawMessage(`{"type":"object","required":["name"],"properties":{
			"name":{"type":"string","description":"The skill's name."},
			"path":{"type":"string","description":"A file in the skill's folder. The default is SKILL.md."},
			"offset":{"type":"integer","description":"Where to go on in a long file."}}}`),
		Call: decoding(func(args struct {
			Name, Path string
			Offset     int
		}) (string, error) {
			i := slices.IndexFunc(s, func(skill run.Skill) bool { return skill.Name == args.Name })
			if i < 0 {
				return "", fmt.Errorf("there is no skill named %.100q", args.Name)
			}
			return files.Read(s[i].Dir, cmp.Or(args.Path, "SKILL.md"), args.Offset, page)
		}),
	}
}
