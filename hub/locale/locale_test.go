package locale_test

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/larkpal/larkpal/hub/locale"
	"github.com/larkpal/larkpal/protocol"
)

func TestPreferred(t *testing.T) {
	for header, want := range map[string]locale.Language{
		"": "en", "zh": "zh", "zh-TW,en;q=0.5": "zh", "en-GB,zh;q=0.9": "en", "fr,zh-CN;q=0.2,en;q=0.1": "zh", "en;q=0.1,zh": "zh", "*": "en", ";;": "en",
	} {
		if got := locale.Preferred(header); got != want {
			t.Errorf("Preferred(%q) = %s, want %s", header, got, want)
		}
	}
}

func TestExplain(t *testing.T) {
	fresh := protocol.Errorf(protocol.CodeAgentNotFound, "no such %v", protocol.Phrasef("agent"))
	for _, c := range []struct {
		language locale.Language
		err      *protocol.Error
		want     string
	}{
		{locale.English, fresh, "no such agent"},
		{locale.Chinese, fresh, "找不到该智能体"},
		{locale.Chinese, &protocol.Error{Code: protocol.CodeInternal, Message: "internal error"}, "服务器内部出错"},
		{locale.Chinese, &protocol.Error{Code: protocol.CodeModelRateLimit, Message: "100% used"}, "模型调用过于频繁：100% used"},
	} {
		if got := c.language.Explain(c.err); got != c.want {
			t.Errorf("%q in %s = %q, want %q", c.err, c.language, got, c.want)
		}
	}
}

func TestEveryPhraseOfTheSourceIsTranslated(t *testing.T) {
	translated := map[string]string{}
	files, _ := filepath.Glob("zh/*.json")
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(data, &translated)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	phrases := sourcePhrases(t)
	for _, english := range slices.Sorted(maps.Keys(phrases)) {
		switch chinese, ok := translated[english]; {
		case !ok && word.MatchString(verb.ReplaceAllString(english, "")):
			t.Errorf("%s: no translation of %q", phrases[english], english)
		case ok && !maps.Equal(verbs(english), verbs(chinese)):
			t.Errorf("%q and %q take different arguments", english, chinese)
		}
	}
	for english := range translated {
		if _, err := strconv.Atoi(english); err != nil && phrases[english] == "" {
			t.Errorf("the source no longer has %q", english)
		}
	}
}

var (
	word = regexp.MustCompile(`[a-z]`)
	verb = regexp.MustCompile(`%(\.\d+)?(?:\[(\d+)\])?([a-z%])`)
)

// verbs returns how a format writes each of its arguments.
func verbs(format string) map[int]string {
	found, next := map[int]string{}, 1
	for _, v := range verb.FindAllStringSubmatch(format, -1) {
		if index, err := strconv.Atoi(v[2]); err == nil {
			next = index
		}
		if v[3] != "%" {
			found[next] = v[1] + v[3]
			next++
		}
	}
	return found
}

// phraseArgument says which argument of a function is a phrase.
var phraseArgument = map[string]int{
	"protocol.Errorf": 1, "Errorf": 1, "protocol.Phrasef": 0, "protocol.TooLarge": 0, "unreadable": 0, "invalid": 0,
	"CheckName": 0, "run.CheckName": 0,
}

// sourcePhrases maps each phrase in the product's source to a file that has it.
func sourcePhrases(t *testing.T) map[string]string {
	phrases := map[string]string{}
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if name := filepath.Base(path); err == nil && entry.IsDir() && path != "../.." && (name == "web" || name[0] == '.' || strings.HasSuffix(name, "test")) {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if phrase, ok := phraseOf(node); ok {
				phrases[phrase] = path
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return phrases
}

func phraseOf(node ast.Node) (string, bool) {
	call, ok := node.(*ast.CallExpr)
	if !ok {
		return "", false
	}
	function := fmt.Sprint(call.Fun)
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		function = fmt.Sprint(selector.X, ".", selector.Sel)
	}
	at, ok := phraseArgument[function]
	if !ok {
		return "", false
	}
	literal, ok := call.Args[at].(*ast.BasicLit)
	if !ok {
		return "", false
	}
	phrase, err := strconv.Unquote(literal.Value)
	isField := strings.HasSuffix(function, "CheckName") && !strings.Contains(phrase, " ")
	return phrase, err == nil && !isField
}
