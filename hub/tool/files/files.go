// Package files lists, reads and writes text on a model's behalf.
//
// Nothing outside the given directory is reached, by ".." or by a link, and only
// regular files are used. Errors are fit to show: none holds the directory's path.
package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/gabriel-vasile/mimetype"

	"github.com/larkpal/larkpal/hub/textfile"
)

// MaxSize bounds the bytes of a file that is read or written.
const MaxSize = 16 << 20

var errTooLarge = fmt.Errorf("the limit for a file is %d MiB", MaxSize>>20)

// List names the files in and under dir with their sizes, in about limit bytes.
func List(dir string, limit int) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", explain(".", err)
	}
	defer root.Close()
	var list strings.Builder
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if list.Len() >= limit {
			list.WriteString("[There are more files.]")
			return fs.SkipAll
		}
		info, err := root.Lstat(name)
		if err == nil {
			fmt.Fprintf(&list, "%q, %d bytes\n", name, info.Size())
		}
		return err
	})
	if err == nil && list.Len() == 0 {
		return "[There are no files.]", nil
	}
	return list.String(), explain(".", err)
}

// Read returns up to limit bytes of a file's text as UTF-8, and a note if there is
// more. The offset is in that text, whatever the file's own encoding.
func Read(dir, name string, offset, limit int) (string, error) {
	data, err := load(dir, name)
	if err != nil {
		return "", explain(name, err)
	}
	text := textfile.Decode(data)
	switch {
	case !textfile.IsText(text):
		return "", fmt.Errorf("%q is a binary file (%s, %d bytes), and only text can be read", name, mimetype.Detect(data), len(data))
	case offset < 0 || offset > len(text):
		return "", fmt.Errorf("the offset must be from 0 to %d", len(text))
	}
	from := runeStart(text, offset)
	to := runeStart(text, min(from+max(limit, utf8.UTFMax), len(text)))
	if to == len(text) {
		return text[from:], nil
	}
	return fmt.Sprintf("%s\n[The text goes on: read from offset %d of %d.]", text[from:to], to, len(text)), nil
}

func runeStart(text string, at int) int {
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

func load(dir, name string) ([]byte, error) {
	file, size, err := open(dir, name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size > MaxSize {
		return nil, errTooLarge
	}
	data := make([]byte, size)
	_, err = io.ReadFull(file, data)
	return data, err
}

// Write replaces a file, or adds to its end. It makes the file and its folders if need be.
func Write(dir, name, text string, add bool) error {
	return explain(name, save(dir, name, text, add))
}

func save(dir, name, text string, add bool) error {
	file, size, err := open(dir, name, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	defer file.Close()
	if !add {
		size = 0
	}
	if size+int64(len(text)) > MaxSize {
		return errTooLarge
	}
	if err := file.Truncate(size); err != nil {
		return err
	}
	if _, err := file.WriteAt([]byte(text), size); err != nil {
		return err
	}
	return file.Close()
}

// open returns a regular file and its size.
func open(dir, name string, flag int) (*os.File, int64, error) {
	if !filepath.IsLocal(name) {
		return nil, 0, errors.New("a path must be relative, and stay inside the directory")
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, 0, err
	}
	defer root.Close()
	if flag&os.O_CREATE != 0 {
		if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return nil, 0, err
		}
	}
	file, err := root.OpenFile(name, flag|syscall.O_NONBLOCK, 0o600) // a pipe would wait for its other end
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, 0, errors.New("not a regular file")
	}
	return file, info.Size(), nil
}

// explain puts the name that the model used in place of the system's path.
func explain(name string, err error) error {
	if err == nil {
		return nil
	}
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	return fmt.Errorf("%.300q: %w", name, err)
}
