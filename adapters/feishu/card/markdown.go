package card

import (
	"regexp"
	"strings"
)

var (
	// notifying are the tags that reach or name people.
	notifying = regexp.MustCompile(`(?i)<(\s*(?:at|person)\b)`)
	webImage  = regexp.MustCompile(`!\[([^\[\]]*)\]\((https?://)`)
	// hazard is the start of a tag, an image, a link's target or a link's definition, or what is harmless of those.
	hazard = regexp.MustCompile(`<br ?/?>|<|!\[|\]\((?:https?://)?|^\s*\[[^\]]*\]:\s*(?:https?://)?`)

	literally = strings.NewReplacer(
		"&", "&amp;", "<", "&#60;", ">", "&#62;", "[", "&#91;", "]", "&#93;", "*", "&#42;", "_", "&#95;",
		"~", "&#126;", "`", "&#96;", "#", "&#35;", `\`, "&#92;", "|", "&#124;",
	)
)

// safeCode leaves code as it is, except that an invisible space breaks the tags
// that notify. Feishu may not agree that it is code.
func safeCode(code string) string { return notifying.ReplaceAllString(code, "<\u200b$1") }

// safeProse leaves a line's Markdown, without the tags that Feishu would act on and the links that it would refuse.
func safeProse(line string) string {
	var safe strings.Builder
	for line != "" {
		prose, code, rest := cutCodeSpan(line)
		safe.WriteString(defuse(prose) + safeCode(code))
		line = rest
	}
	return safe.String()
}

func defuse(prose string) string {
	return hazard.ReplaceAllStringFunc(webImage.ReplaceAllString(prose, "[🖼 $1]($2"), func(found string) string {
		switch {
		case found == "<":
			return "&#60;"
		case found == "![":
			return "&#33;["
		case found == "](":
			return "] ("
		case strings.HasPrefix(found, "<br"), strings.HasPrefix(found, "]("):
			return found
		case strings.HasSuffix(found, "://"):
			return strings.ReplaceAll(found, "<", "&#60;")
		default:
			return strings.NewReplacer("<", "&#60;", "]:", "]&#58;").Replace(found)
		}
	})
}

// cutCodeSpan splits a line around its first code span, if its first backticks open one.
func cutCodeSpan(line string) (prose, code, rest string) {
	start := strings.IndexByte(line, '`')
	if start < 0 || start > 0 && line[start-1] == '\\' {
		return line, "", ""
	}
	ticks := leading(line[start:], '`')
	for at := start + ticks; at < len(line); {
		n := leading(line[at:], '`')
		if at += max(n, 1); n == ticks {
			return line[:start], line[start:at], line[at:]
		}
	}
	return line, "", ""
}

// leading counts the c that s begins with.
func leading(s string, c byte) (n int) {
	for n < len(s) && s[n] == c {
		n++
	}
	return n
}
