package larkpal

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"strings"

	"github.com/caarlos0/env/v11"
	"github.com/joho/godotenv"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	reference = regexp.MustCompile(`\$\{?([A-Z0-9_]+)`)
	// godotenv would take such a comment for the value.
	commentAfterNoValue = regexp.MustCompile(`(?m)^([\w \t]+=)[ \t]+#.*`)
)

// Environment returns the process's variables, over those of a .env file if there is one.
func Environment(file string) (map[string]string, error) {
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), text); err != nil {
		return nil, fmt.Errorf("%s must be saved as UTF-8", file)
	}
	process := env.ToMap(os.Environ())
	vars, err := parseEnvFile(string(text), process)
	if err != nil {
		// The library's error quotes the rest of the file, secrets included.
		return nil, fmt.Errorf("%s: each line must be NAME=value or a # comment, with its quotes closed", file)
	}
	maps.Copy(vars, process)
	return vars, nil
}

// parseEnvFile lets the file refer to the process's variables, as in $HOME/data. godotenv expands
// only what the file defines, so each is defined first as a mark, which unlike its value needs no quoting.
func parseEnvFile(text string, process map[string]string) (map[string]string, error) {
	var definitions strings.Builder
	var marks []string
	for _, match := range reference.FindAllStringSubmatch(text, -1) {
		name := match[1]
		if value, ok := process[name]; ok {
			mark := "\x00" + name + "\x00"
			fmt.Fprintf(&definitions, "%s='%s'\n", name, mark)
			marks = append(marks, mark, value)
		}
	}
	vars, err := godotenv.Unmarshal(definitions.String() + commentAfterNoValue.ReplaceAllString(text, "$1"))
	fill := strings.NewReplacer(marks...)
	for name, value := range vars {
		vars[name] = fill.Replace(value)
	}
	return vars, err
}
