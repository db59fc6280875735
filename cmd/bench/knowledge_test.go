package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestKnowledgeSuite(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const set = `{"data": [{"paragraphs": [{"context": "猫吃鱼。", "qas": [{"question": "猫吃什么？"}]}, {"context": "Dogs bark.", "qas": [{"question": "Who barks?"}]}]}]}`
	for _, language := range []string{"zh", "en"} {
		if err := os.WriteFile(filepath.Join(dir, "xquad."+language+".json"), []byte(set), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	err := bench(t.Context(), []string{"knowledge", "--servers", "sqlite", "--chunks", "20", "--xquad", dir}, &out, io.Discard)
	if err != nil || !regexp.MustCompile(`(?s)zh, sqlite +1\.0000 +1\.0000.*20 chunks on sqlite.*bleve.*plain loop`).MatchString(out.String()) {
		t.Errorf("%v:\n%s", err, &out)
	}
}
