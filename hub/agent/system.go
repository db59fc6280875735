package agent

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/larkpal/larkpal/hub/tool/files"
)

const maxSystemPrompt = 1 << 20

// readSystemPrompt takes a file that does not exist as empty.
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
	text, ok := files.Decode(data)
	if !ok {
		return "", fmt.Errorf("%s is not text in UTF-8, GB18030, or UTF-16 with a byte order mark", path)
	}
	return strings.TrimSpace(text), nil
}
