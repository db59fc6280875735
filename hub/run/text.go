package run

import (
	"strings"
	"unicode/utf8"
)

func validText(s string) string { return strings.ToValidUTF8(s, string(utf8.RuneError)) }

// cutText returns at most limit bytes of valid text, ending on a whole character.
func cutText(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit]
}

// joiner makes valid text of deltas that may split a character.
type joiner struct{ tail string }

// next returns the whole characters that delta completes.
func (j *joiner) next(delta string) string {
	if j.tail == "" && utf8.ValidString(delta) {
		return delta
	}
	text := j.tail + delta
	whole := len(text)
	for i := whole - 1; i >= max(0, whole-utf8.UTFMax+1); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRuneInString(text[i:]) {
				whole = i
			}
			break
		}
	}
	j.tail = text[whole:]
	return validText(text[:whole])
}

// rest returns what stands for a character that was never completed.
func (j *joiner) rest() string {
	rest := validText(j.tail)
	j.tail = ""
	return rest
}
