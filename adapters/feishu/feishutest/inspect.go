package feishutest

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/larkpal/larkpal/protocol"
)

const (
	maxCardBytes = 30_000
	maxElements  = 200
	maxTables    = 3
)

// properties are those that each tag may have, of the tags that this server knows.
var properties = map[string]string{
	"markdown":            "content text_size",
	"div":                 "text",
	"plain_text":          "content text_size text_color",
	"standard_icon":       "token",
	"button":              "text type size behaviors name form_action_type",
	"collapsible_panel":   "expanded header elements",
	"form":                "name elements",
	"input":               "name placeholder",
	"select_static":       "name placeholder options",
	"multi_select_static": "name placeholder options",
}

var (
	elementID = regexp.MustCompile(`^[A-Za-z]\w{0,19}$`)
	atTag     = regexp.MustCompile(`(?i)<at\b`)
	email     = regexp.MustCompile(`\w@[\w-]+\.\w`)

	fence     = regexp.MustCompile("^(```+|~~~+)")
	codeSpan  = regexp.MustCompile("``.+?``|`[^`]+`")
	image     = regexp.MustCompile(`!\[[^\]]*\][(\[]`)
	link      = regexp.MustCompile(`\[[^\]]*\]\(([^)]*)\)|^\[[^\]]+\]:\s*(\S+)`)
	tableRule = regexp.MustCompile(`^[\s|:-]*-[\s:]*\|[\s|:-]*$`)
)

// Inspect returns why Feishu would refuse a card, or that it would notify someone. It returns "" for a good one.
func Inspect(card string) string {
	if _, refusal := new(Server).inspect(card); refusal != nil {
		return refusal.violation
	}
	return ""
}

func (s *Server) inspect(text string) (card object, refusal *Refusal) {
	if err := json.Unmarshal([]byte(text), &card); err != nil {
		return nil, breach(200220, "the card is not JSON")
	}
	config, _ := card["config"].(object)
	body, _ := card["body"].(object)
	top, _ := body["elements"].([]any)
	switch {
	case card["schema"] != "2.0", len(top) == 0:
		return nil, breach(300303, "the card is not of schema 2.0, or is empty")
	case config["update_multi"] == false:
		return nil, breach(300302, "update_multi is false")
	case len(text) > maxCardBytes:
		return nil, breach(200860, "the card has %d bytes", len(text))
	case s.cfg.Audit && email.MatchString(text):
		return nil, refuse(230028)
	}
	elements, tables, names := 0, 0, map[any]bool{}
	walk(card, func(element object) {
		elements++
		refusal = cmp.Or(refusal, inspectElement(element, names))
		if element["tag"] == "markdown" {
			content, _ := element["content"].(string)
			n, bad := inspectMarkdown(content)
			tables, refusal = tables+n, cmp.Or(refusal, bad)
		}
	})
	switch {
	case elements > maxElements:
		return nil, breach(300305, "the card has %d elements", elements)
	case tables > maxTables:
		return nil, breach(230099, "ErrCode: 11310; the card has %d tables", tables)
	default:
		return card, refusal
	}
}

func inspectElement(element object, names map[any]bool) *Refusal {
	tag, _ := element["tag"].(string)
	allowed, known := properties[tag]
	for name, value := range element {
		text, _ := value.(string)
		switch {
		case !known, !slices.Contains(strings.Fields(allowed+" tag element_id"), name):
			return breach(230099, "%q has no property %s", tag, name)
		case name == "element_id" && !elementID.MatchString(text), (name == "element_id" || name == "name") && names[value]:
			return breach(300301, "the %s %q is malformed or repeated", name, text)
		case name == "content" && atTag.MatchString(text): // even in code, which is not known to be safe
			return breach(100290, "the card notifies someone")
		case name == "element_id", name == "name":
			names[value] = true
		}
	}
	return nil
}

func inspectMarkdown(content string) (tables int, refusal *Refusal) {
	open := ""
	for line := range strings.SplitSeq(content, "\n") {
		switch marker := fence.FindString(line); {
		case open == "" && marker != "":
			open = marker
		case open != "" && strings.HasPrefix(marker, open) && strings.TrimSpace(line) == marker:
			open = ""
		case open == "" && tableRule.MatchString(line):
			tables++
		case open == "":
			prose := codeSpan.ReplaceAllString(line, "code")
			if image.MatchString(prose) {
				return 0, breach(200570, "an image has no image_key")
			}
			for _, found := range link.FindAllStringSubmatch(prose, -1) {
				if target := found[1] + found[2]; !strings.HasPrefix(target, "http://") && !strings.HasPrefix(target, "https://") {
					return 0, breach(230099, "a link leads to %q", target)
				}
			}
		}
	}
	return tables, nil
}

// walk visits all that has a tag, in a fixed order that keeps that of lists.
func walk(value any, visit func(element object)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			walk(item, visit)
		}
	case object:
		if value["tag"] != nil {
			visit(value)
		}
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(value))) {
			walk(value[name], visit)
		}
	}
}

func encode(v any) string { return string(protocol.Marshal(v)) }
