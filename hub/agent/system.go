package agent

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxSystemPrompt = 1 << 20

// readSystemPrompt reads a file in UTF-8, GB18030 (which includes GBK), or UTF-16
// with a byte order mark. A file that does not exist is empty.
func readSystemPrompt(path string) (string, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSystemPrompt+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxSystemPrompt {
		return "", fmt.Errorf("%s is larger than %d MiB", path, maxSystemPrompt>>20)
	}
	unmarked := unicode.UTF8
	if !utf8.Valid(data) {
		unmarked = simplifiedchinese.GB18030
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unmarked.NewDecoder()), data)
	return strings.TrimSpace(string(text)), err
}
