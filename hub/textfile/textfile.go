// Package textfile reads text as people save it: in UTF-8, in GB18030 (which
// includes GBK), or in UTF-16 with a byte order mark.
package textfile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns text as UTF-8, without a byte order mark. Bytes that stand for no character become U+FFFD.
func Decode(data []byte) string {
	unmarked := unicode.UTF8
	if !utf8.Valid(data) {
		unmarked = simplifiedchinese.GB18030
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(unmarked.NewDecoder()), data) // these decoders replace, and never fail
	return string(text)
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
