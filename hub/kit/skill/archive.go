package skill

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/larkpal/larkpal/hub/textfile"
)

// entry is a file that has been listed, and not yet read.
type entry struct {
	path string
	mode fs.FileMode
	size uint64
	open func() (io.ReadCloser, error)
}

// FromZip reads a skill whose SKILL.md is at the top of an archive, or in the one folder that holds everything.
func FromZip(archive []byte) (*Skill, error) {
	reader, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // checkPath says which
		return nil, invalid("this is not a whole zip archive")
	}
	var entries []entry
	for _, f := range reader.File {
		// Windows writes names in the system's code page, and some of its tools put backslashes in them.
		name := strings.TrimPrefix(strings.ReplaceAll(textfile.Decode([]byte(f.Name)), `\`, "/"), "./")
		if name == "" {
			continue
		}
		name, isDir := strings.CutSuffix(name, "/")
		if err := checkPath(name); err != nil {
			return nil, err
		}
		const encrypted = 1
		if f.Flags&encrypted != 0 {
			return nil, invalid("%q is protected by a password", name)
		}
		if !isDir && !f.Mode().IsDir() {
			entries = append(entries, entry{name, f.Mode(), f.UncompressedSize64, f.Open}) // Open yields no more than that size
		}
	}
	return fromEntries(entries)
}

// FromDir reads a skill's folder, leaving out any file named private.
func FromDir(dir, private string) (*Skill, error) {
	folder := os.DirFS(dir)
	var entries []entry
	err := fs.WalkDir(folder, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || strings.EqualFold(d.Name(), private) {
			return err
		}
		info, err := d.Info()
		if err == nil {
			entries = append(entries, entry{name, info.Mode(), uint64(info.Size()), func() (io.ReadCloser, error) { return folder.Open(name) }})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return fromEntries(entries)
}

// isLitter reports whether a path is one that a system or a tool left beside a person's files.
func isLitter(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return strings.HasPrefix(part, "._") || slices.Contains([]string{"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", ".git"}, part)
	})
}

// dropWrapper removes from the paths the folder that holds them all, if there is one.
func dropWrapper(entries []entry) {
	for _, manifest := range entries {
		wrapper, name := path.Split(manifest.path)
		if isManifest(name) && !slices.ContainsFunc(entries, func(e entry) bool { return !strings.HasPrefix(e.path, wrapper) }) {
			for i := range entries {
				entries[i].path = entries[i].path[len(wrapper):]
			}
			return
		}
	}
}

func fromEntries(entries []entry) (*Skill, error) {
	entries = slices.DeleteFunc(entries, func(e entry) bool { return isLitter(e.path) })
	var total tally
	for _, e := range entries {
		if !e.mode.IsRegular() {
			return nil, invalid("%q is a link or a special file, which a skill cannot have", e.path)
		}
		if err := total.add(e.size); err != nil {
			return nil, err
		}
	}
	dropWrapper(entries)
	files := make([]File, len(entries))
	for i, e := range entries {
		data, err := e.read()
		if err != nil {
			return nil, invalid("%q cannot be read: %v", e.path, err)
		}
		files[i] = File{Path: e.path, Data: data, Executable: e.mode&0o100 != 0}
	}
	return New(files)
}

func (e entry) read() ([]byte, error) {
	file, err := e.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// Zip returns an archive from which FromZip reads the same skill.
func (s *Skill) Zip() ([]byte, error) {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for _, f := range s.all() {
		header := &zip.FileHeader{Name: f.Path, Method: zip.Deflate}
		header.SetMode(f.readOnlyMode() | 0o200)
		file, err := writer.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := file.Write(f.Data); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return archive.Bytes(), err
}

func (f File) readOnlyMode() fs.FileMode {
	if f.Executable {
		return 0o555
	}
	return 0o444
}
