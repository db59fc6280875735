package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/larkpal/larkpal/hub/textfile"
)

const maxSystemPrompt = 1 << 20

// readSystemPrompt takes a file that does not exist as empty.
func readSystemPrompt(path string) (string, error) {
	text, err := textfile.Read(path, maxSystemPrompt)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if !textfile.IsText(text) {
		return "", fmt.Errorf("%s is not text in UTF-8, GB18030, or UTF-16 with a byte order mark", path)
	}
	return strings.TrimSpace(text), err
}
