package card

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// cost returns the bytes that text takes in a request, where it is JSON inside JSON.
func cost(text string) (bytes int) {
	for _, r := range text {
		bytes += runeCost(r)
	}
	return bytes
}

func runeCost(r rune) int {
	switch {
	case r == '\n', r == '\t':
		return len(`\\n`)
	case r == '"', r == '\\':
		return len(`\\\"`)
	case r < ' ', r == '<', r == '>', r == '&', r == '\u2028', r == '\u2029', r == utf8.RuneError:
		return len(`\\u2028`)
	default:
		return utf8.RuneLen(r)
	}
}

// head returns as much of the start of text as a budget pays for.
func head(text string, budget int) string {
	for at, r := range text {
		if budget -= runeCost(r); budget < 0 {
			return text[:at]
		}
	}
	return text
}

// Shorten returns text, or if it costs more than budget bytes, its start and an ellipsis.
func Shorten(text string, budget int) string {
	if start := head(text, budget); start != text {
		return start + "…"
	}
	return text
}

// lastLine returns the end of text as one short line.
func lastLine(text string) string {
	const bytes = 300
	from := max(0, len(text)-bytes)
	line := OneLine(strings.ToValidUTF8(text[from:], ""))
	if from > 0 {
		return "…" + line
	}
	return line
}

// OneLine joins text's lines.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

var (
	email = regexp.MustCompile(`([A-Za-z0-9])[A-Za-z0-9._%+-]*@([A-Za-z0-9-]+\.[A-Za-z0-9.-]+)`)
	phone = regexp.MustCompile(`(\b(?:86)?1[3-9]\d|\+\d{1,3}[ -]?\d{3})[ -]?\d{3,4}[ -]?(\d{4})\b`)
)

// mask hides what content audits object to most.
func mask(text string) string {
	return phone.ReplaceAllString(email.ReplaceAllString(text, "$1…＠$2"), "$1…$2")
}
