package run

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/larkpal/larkpal/protocol"
)

const maxName = 255

// IsName reports whether a key or an identifier is plain text and not too long.
func IsName(name string) bool {
	return len(name) <= maxName && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

// CheckName refuses what [IsName] does not accept. what is a field's name, or a literal phrase to be translated.
func CheckName(what, name string) error {
	if IsName(name) {
		return nil
	}
	return protocol.Errorf(protocol.CodeInvalid, "%s must be at most %d bytes of UTF-8, without control characters", protocol.Phrase{Format: what}, maxName)
}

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
