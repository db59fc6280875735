// Package textfile reads text as people save it: in UTF-8, in GB18030 (which
// includes GBK), or in UTF-16 with a byte order mark.
package textfile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns text as UTF-8, without a byte order mark. Bytes that stand for no character become U+FFFD.
func Decode(data []byte) string {
	text, _ := DecodeChecked(data)
	return text
}

// DecodeChecked also reports whether the result is credible. It is not for an encoding such
// as Windows-1252 or Big5, whose bytes either stand for nothing or pass for rare Chinese.
func DecodeChecked(data []byte) (text string, credible bool) {
	text = decode(data, unicode.UTF8)
	if utf8.Valid(data) {
		return text, true
	}
	rare := 0
	// It may still be UTF-8 that was cut in the middle of a character.
	if chinese := decode(data, simplifiedchinese.GB18030); damage(chinese) < damage(text) {
		text, rare = chinese, beyondGB2312(data)
	}
	wide, lost := 0, 0
	for _, r := range strings.TrimSuffix(text, "\uFFFD") {
		if r >= utf8.RuneSelf {
			wide++
		}
		if r == utf8.RuneError || r >= 0xe000 && r <= 0xf8ff { // for private use
			lost++
		}
	}
	return text, 20*lost <= wide && 3*rare <= 2*wide
}

// beyondGB2312 counts the characters that only GBK has. Even in traditional Chinese they are fewer than half.
func beyondGB2312(data []byte) (n int) {
	for i := 0; i+1 < len(data); i++ {
		if first, second := data[i], data[i+1]; first >= utf8.RuneSelf {
			if i++; min(first, second) < 0xa1 && second > '9' { // with a digit it is half of a code of four bytes
				n++
			}
		}
	}
	return n
}

func decode(data []byte, unmarked encoding.Encoding) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unmarked.NewDecoder()), data) // decoders replace what they cannot read
	return strings.ToValidUTF8(string(text), "\uFFFD")                              // but after a UTF-8 mark nothing is decoded
}

func damage(text string) int { return strings.Count(text, "\uFFFD") }

// IsText reports whether what Decode returned was text to begin with. A few damaged characters pass.
func IsText(decoded string) bool {
	return !strings.Contains(decoded, "\x00") && damage(decoded) <= 1+len(decoded)/20
}

// Read decodes a file of at most limit bytes. Its errors are of type [*fs.PathError].
func Read(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(data) > limit {
		return "", &fs.PathError{Op: "read", Path: path, Err: fmt.Errorf("the file is larger than %d bytes", limit)}
	}
	return Decode(data), nil
}
