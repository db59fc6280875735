package claudecode

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	errOutside = errors.New("only files inside the working directory can be used")
	errMention = errors.New(`a skill's arguments cannot have a word that begins with "@"`)

	// mention is how the CLI is told to attach a file. It looks for that in a skill's arguments.
	mention = regexp.MustCompile(`(^|\W)@`)
)

// bounds are the folders that the CLI's file tools may use.
type bounds struct {
	dir      string
	readable []string
	skills   string // links to some of the readable folders
}

// confine refuses a call that would leave the bounds. It replaces a path in the
// input with the one that it checked, lest the CLI read the original another way.
func (b bounds) confine(tool string, input object) error {
	switch tool {
	case "Write", "Edit":
		return b.pin(input, "file_path")
	case "NotebookEdit":
		return b.pin(input, "notebook_path")
	case "Read":
		return b.pin(input, "file_path", b.readable...)
	case "Grep":
		return b.pin(input, "path", b.readable...)
	case "Glob":
		// An absolute pattern overrides the path.
		pattern, _ := input["pattern"].(string)
		if pattern = trim(pattern); filepath.IsAbs(pattern) {
			fixed, _, _ := strings.Cut(strings.NewReplacer("?", "*", "[", "*", "{", "*").Replace(pattern), "*")
			input["path"], _ = filepath.Split(fixed)
			pattern = strings.TrimPrefix(pattern, input["path"].(string))
		}
		if input["pattern"] = pattern; strings.Contains(pattern, "..") {
			return errOutside
		}
		return b.pin(input, "path", b.readable...)
	case skillTool:
		if args, _ := input["args"].(string); mention.MatchString(args) {
			return errMention
		}
	}
	return nil
}

// pin checks that a field names something in the working directory or in one of the other folders.
func (b bounds) pin(input object, field string, others ...string) error {
	path, _ := input[field].(string)
	if !filepath.IsAbs(path) {
		path = filepath.Join(b.dir, path)
	}
	if path = filepath.Clean(path); path != trim(path) { // the CLI would trim it
		return errOutside
	}
	if strings.HasPrefix(path, b.skills+"/") {
		path, _ = filepath.EvalSymlinks(path)
	}
	if !holds(b.dir, path) && !slices.ContainsFunc(others, func(dir string) bool { return holds(dir, path) }) {
		return errOutside
	}
	input[field] = path
	return nil
}

// trim removes at least what the CLI does. To JavaScript, U+FEFF is a space too.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
}

// holds reports whether path, with its links followed, is a file, a folder or a free name inside dir.
func holds(dir, path string) bool {
	name, err := filepath.Rel(dir, path)
	if err != nil || !filepath.IsLocal(name) {
		return false
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false
	}
	defer root.Close()
	info, err := root.Stat(name)
	return errors.Is(err, fs.ErrNotExist) || err == nil && (info.IsDir() || info.Mode().IsRegular())
}
