// Package skill reads, keeps and unpacks skills: folders of instructions for a
// model, each described by its SKILL.md.
//
// The store has the truth. A node unpacks a version when a run first needs it, into a
// folder that then never changes, so a run keeps the version that it began with.
package skill

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/larkpal/larkpal/hub/textfile"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// MaxSize bounds the bytes of a skill's files together.
	MaxSize = 32 << 20

	maxFiles     = 1000
	maxPath      = 255 // bytes
	manifestName = "SKILL.md"
)

// Info describes a skill.
type Info struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Version is a digest of the skill's files.
	Version   string    `json:"version"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// File is one file of a skill.
type File struct {
	Path       string // with slashes, from the skill's folder
	Data       []byte
	Executable bool
}

// Skill is a checked set of files. It is never modified.
type Skill struct {
	Info
	// Manifest is the text of SKILL.md.
	Manifest string
	// Files are the others, in order of path.
	Files []File
}

// New makes a skill of files, one of which is SKILL.md in any letter case.
// Markdown is converted to UTF-8 with LF line ends; other files stay as they are.
func New(files []File) (*Skill, error) {
	var s Skill
	var total tally
	var manifests int
	for _, f := range files {
		if isLitter(f.Path) {
			return nil, invalid("%q is a name that belongs to a system or a tool", f.Path) // an archive would lose it
		}
		if strings.EqualFold(path.Ext(f.Path), ".md") {
			f.Data = []byte(lineEnds.Replace(textfile.Decode(f.Data)))
		}
		if err := total.add(uint64(len(f.Data))); err != nil {
			return nil, err
		}
		if isManifest(f.Path) {
			s.Manifest = strings.TrimLeftFunc(string(f.Data), unicode.IsSpace)
			manifests++
		} else {
			s.Files = append(s.Files, f)
		}
	}
	if manifests != 1 {
		return nil, invalid("a skill needs one %s at its top, and this has %d", manifestName, manifests)
	}
	slices.SortFunc(s.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	err := checkPaths(s.all())
	if err != nil {
		return nil, err
	}
	if s.Name, s.Description, err = describe(s.Manifest); err != nil {
		return nil, err
	}
	s.Version = digest(s.all())
	return &s, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func isManifest(name string) bool { return strings.EqualFold(name, manifestName) }

func (s *Skill) all() []File {
	return append([]File{{Path: manifestName, Data: []byte(s.Manifest)}}, s.Files...)
}

func digest(files []File) string {
	hash := sha256.New()
	for _, f := range files {
		fmt.Fprintf(hash, "%q %t %d\n", f.Path, f.Executable, len(f.Data))
		hash.Write(f.Data)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// tally holds the files of a skill to its limits before they are read.
type tally struct{ files, bytes uint64 }

func (t *tally) add(size uint64) error {
	if t.files++; t.files > maxFiles {
		return invalid("a skill can have at most %d files", maxFiles)
	}
	if size > MaxSize-t.bytes {
		return protocol.TooLarge("a skill's files, once unpacked,", MaxSize)
	}
	t.bytes += size
	return nil
}

func checkPath(name string) error {
	if len(name) > maxPath {
		return invalid("the path %.40q… is longer than %d bytes", name, maxPath)
	}
	hasDrive := len(name) > 1 && name[1] == ':'
	if !fs.ValidPath(name) || name == "." || hasDrive || strings.Contains(name, `\`) || strings.ContainsFunc(name, unicode.IsControl) {
		return invalid("%q is not a plain path inside the skill's folder", name)
	}
	return nil
}

// checkPaths refuses files that could not all be written, also where letter case does not count.
func checkPaths(files []File) error {
	taken := map[string]bool{}
	for _, f := range files {
		if err := checkPath(f.Path); err != nil {
			return err
		}
		name := strings.ToLower(f.Path)
		if taken[name] {
			return invalid("there are two files named %q", f.Path)
		}
		taken[name] = true
	}
	for _, f := range files {
		for dir := path.Dir(f.Path); dir != "."; dir = path.Dir(dir) {
			if taken[strings.ToLower(dir)] {
				return invalid("%q is both a file and a folder", dir)
			}
		}
	}
	return nil
}

func invalid(format string, args ...any) *protocol.Error {
	return protocol.Errorf(protocol.CodeInvalid, format, args...)
}
