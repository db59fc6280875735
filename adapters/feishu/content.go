package feishu

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/larkpal/larkpal/adapters/feishu/ledger"
)

// content is what a message says.
type content struct {
	text      string // Markdown
	resources []resource
}

// resource is an image or a file that is still with Feishu.
type resource struct {
	message, kind, key string
	name               string // as the sender's device gave it; images have none
}

// fields are those of all the kinds of message that the bot reads.
type fields struct {
	Text     string
	ImageKey string `json:"image_key"`
	FileKey  string `json:"file_key"`
	FileName string `json:"file_name"`

	Title      string
	Paragraphs [][]node `json:"content"`
	Newer      [][]node `json:"content_v2"`
	Elements   [][]node `json:"elements"` // of a card
}

// node is a piece of a rich post.
type node struct {
	Tag, Text, Href, Language string
	UserID                    string `json:"user_id"`
	UserName                  string `json:"user_name"`
	ImageKey                  string `json:"image_key"`
	Emoji                     string `json:"emoji_type"`
}

// cardPlaceholder is what Feishu gives for the text of a card of schema 2.0.
const cardPlaceholder = "请升级至最新版本客户端"

var mentionKey = regexp.MustCompile(`@_(user_\d+|all) ?`)

// parse reports false for a kind of message that the bot cannot read. It leaves out mentions of self.
func parse(message string, body ledger.Body, self string) (c content, ok bool) {
	var f fields
	if json.Unmarshal([]byte(body.Content), &f) != nil {
		return c, false
	}
	mention := func(key string) (name string, known bool) {
		at := slices.IndexFunc(body.Mentions, func(m ledger.Mention) bool { return m.Key == key || m.OpenID == key })
		switch {
		case key == "@_all":
			return "@all", true
		case at < 0:
			return "", false
		case self != "" && body.Mentions[at].OpenID == self:
			return "", true
		default:
			return "@" + body.Mentions[at].Name, true
		}
	}
	switch body.Type {
	case "text":
		c.text = mentionKey.ReplaceAllStringFunc(f.Text, func(found string) string {
			key := strings.TrimSpace(found)
			name, known := mention(key)
			if !known {
				return found
			}
			return strings.TrimLeft(name+found[len(key):], " ")
		})
	case "image":
		c.resources = []resource{{message, "image", f.ImageKey, ""}}
	case "file":
		c.resources = []resource{{message, "file", f.FileKey, f.FileName}}
	case "post":
		c = f.unwrapped(body.Content).post(message, mention)
	case "interactive":
		c.text = f.post(message, mention).text // Feishu lets nobody download a card's images
		if strings.TrimSpace(c.text) == "" || strings.Contains(c.text, cardPlaceholder) {
			return content{}, false
		}
	default:
		return c, false
	}
	c.text = strings.TrimSpace(c.text)
	return c, true
}

// unwrapped returns a post that may be inside an object of locales.
func (f fields) unwrapped(whole string) fields {
	var locales map[string]fields
	if json.Unmarshal([]byte(whole), &locales) != nil || len(locales) == 0 {
		return f
	}
	return locales[slices.Max(slices.Collect(maps.Keys(locales)))]
}

func (f fields) post(message string, mention func(string) (string, bool)) (c content) {
	paragraphs := slices.Concat(f.Paragraphs, f.Elements)
	if len(f.Newer) > 0 {
		paragraphs = f.Newer
	}
	lines := []string{f.Title}
	for _, paragraph := range paragraphs {
		var line strings.Builder
		for _, n := range paragraph {
			switch n.Tag {
			case "a":
				line.WriteString("[" + cmp.Or(n.Text, n.Href) + "](" + n.Href + ")")
			case "at":
				name, known := mention(n.UserID)
				if !known {
					name = "@" + n.UserName
				}
				line.WriteString(name)
			case "img":
				c.resources = append(c.resources, resource{message, "image", n.ImageKey, ""})
			case "code_block":
				fence := fenceFor(n.Text)
				line.WriteString("\n" + fence + strings.ToLower(n.Language) + "\n" + strings.TrimSuffix(n.Text, "\n") + "\n" + fence + "\n")
			case "hr":
				line.WriteString("\n---")
			case "emotion", "media":
				line.WriteString("[" + cmp.Or(n.Emoji, "video") + "]")
			default:
				line.WriteString(n.Text)
			}
		}
		lines = append(lines, line.String())
	}
	c.text = strings.Join(lines, "\n")
	return c
}

// fenceFor returns more backticks than code has in a row.
func fenceFor(code string) string {
	longest := 2
	for ticks := range strings.FieldsFuncSeq(code, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(ticks))
	}
	return strings.Repeat("`", longest+1)
}
