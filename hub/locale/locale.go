// Package locale says errors in Chinese or English.
//
// The source has them in English. The files in zh/ map each English format to a
// Chinese one, and a test holds the two together.
package locale

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"sync"

	"golang.org/x/text/language"

	"github.com/larkpal/larkpal/protocol"
)

// Language is one that the product speaks.
type Language string

// The languages, by their tags.
const (
	English Language = "en"
	Chinese Language = "zh"
)

// Preferred returns the first language of an Accept-Language header that the product speaks, or else English.
func Preferred(header string) Language {
	const maxHeader = 256
	tags, _, _ := language.ParseAcceptLanguage(header[:min(len(header), maxHeader)])
	for _, tag := range tags {
		if base, _ := tag.Base(); base.String() == string(Chinese) || base.String() == string(English) {
			return Language(base.String())
		}
	}
	return English
}

//go:embed zh
var files embed.FS

var chinese = sync.OnceValue(func() map[string]string {
	formats := map[string]string{}
	names, _ := fs.Glob(files, "zh/*.json")
	for _, name := range names {
		data, _ := files.ReadFile(name)
		if err := json.Unmarshal(data, &formats); err != nil {
			panic(fmt.Sprintf("locale: %s: %v", name, err))
		}
	}
	return formats
})

// Say returns a phrase in the language.
func (l Language) Say(p protocol.Phrase) string {
	if l != Chinese {
		return p.String()
	}
	args := make([]any, len(p.Args))
	for i, arg := range p.Args {
		switch arg := arg.(type) {
		case protocol.Phrase:
			args[i] = l.Say(arg)
		case *protocol.Error:
			args[i] = l.Explain(arg)
		default:
			args[i] = arg
		}
	}
	if format, ok := chinese()[p.Format]; ok {
		p.Format = format
	}
	return fmt.Sprintf(p.Format, args...)
}

// Explain returns an error's message in the language. One that has been stored
// keeps its English, after what its code means.
func (l Language) Explain(err *protocol.Error) string {
	if l != Chinese {
		return err.Message
	}
	if err.Phrase.Format != "" {
		return l.Say(err.Phrase)
	}
	if whole, ok := chinese()[err.Message]; ok {
		return whole
	}
	return chinese()[fmt.Sprint(err.Code)] + "：" + err.Message
}
