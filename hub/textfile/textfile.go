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
	text := decode(data, unicode.UTF8)
	if !utf8.Valid(data) { // it may still be UTF-8 that was cut in the middle of a character
		if chinese := decode(data, simplifiedchinese.GB18030); damage(chinese) < damage(text) {
			return chinese
		}
	}
	return text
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
