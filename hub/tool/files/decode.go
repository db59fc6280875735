package files

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads UTF-8, GB18030 (which includes GBK), or UTF-16 with a byte order
// mark. It reports whether the result looks like text: a few damaged characters do.
func Decode(data []byte) (text string, ok bool) {
	text = decode(data, unicode.UTF8)
	if !utf8.Valid(data) {
		if chinese := decode(data, simplifiedchinese.GB18030); damage(chinese) < damage(text) {
			text = chinese
		}
	}
	return text, !strings.Contains(text, "\x00") && damage(text) <= 1+len(text)/20
}

func decode(data []byte, unmarked encoding.Encoding) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unmarked.NewDecoder()), data) // decoders replace what they cannot read
	return strings.ToValidUTF8(string(text), "\uFFFD")                              // but after a UTF-8 mark nothing is decoded
}

func damage(text string) int { return strings.Count(text, "\uFFFD") }
