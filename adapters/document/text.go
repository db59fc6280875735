package document

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gogs/chardet"

	"github.com/larkpal/larkpal/hub/textfile"
)

// sampleBytes is how much of a file shows its encoding.
const sampleBytes = 64 << 10

// decode returns a text file's clean text.
func decode(file []byte) (string, error) {
	text, credible := textfile.DecodeChecked(file)
	// A few NULs are strays from a database or a crash. More are those of a binary file.
	text = strings.Replace(strings.TrimRight(text, "\x00"), "\x00", "", 1+len(file)/10_000)
	if !credible || !textfile.IsText(text) || strings.HasPrefix(text, "%PDF-") {
		return "", errors.New("the file is not text in UTF-8, GBK, or UTF-16 with a byte order mark: " +
			"if it has another encoding, such as Windows-1252 or Big5, save it as UTF-8, and otherwise check its extension")
	}
	if name := lookalike(file); name != "" {
		return "", fmt.Errorf("the file seems to have another encoding than UTF-8 or GBK, namely %s: save it as UTF-8", name)
	}
	return clean(text), nil
}

// lookalike returns "", or EUC-KR or EUC-JP, whose every code is also one of GBK. The
// detector often mistakes GBK, so it is believed only when it is certain and has no other candidate.
func lookalike(file []byte) string {
	if utf8.Valid(file) {
		return ""
	}
	sample := bytes.TrimLeftFunc(file, func(r rune) bool { return r < utf8.RuneSelf })
	guesses, _ := chardet.NewTextDetector().DetectAll(sample[:min(len(sample), sampleBytes)]) // it fails by having none
	certain := slices.DeleteFunc(guesses, func(guess chardet.Result) bool { return guess.Confidence < 100 })
	if len(certain) != 1 || !strings.HasPrefix(certain[0].Charset, "EUC-") {
		return ""
	}
	return certain[0].Charset
}

func hasText(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) })
}

// colourCode is what a log keeps of a terminal's colours.
var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// clean ends lines with "\n" alone, and drops characters that cannot be seen but would split a word.
func clean(text string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '\n', '\t':
			return r
		case '\r', '\v', '\f', '\u0085', '\u2028', '\u2029':
			return '\n'
		case '\u00a0':
			return ' '
		case '\u00ad', '\u200b', '\u2060', '\ufeff', '\ufffe', '\uffff':
			return -1
		}
		if unicode.IsControl(r) {
			return -1
		}
		return r
	}, colourCode.ReplaceAllString(strings.ReplaceAll(text, "\r\n", "\n"), ""))
}
