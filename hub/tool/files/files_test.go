package files_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/larkpal/larkpal/hub/tool/files"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEncodings(t *testing.T) {
	dir := t.TempDir()
	for name, test := range map[string]struct{ data, want string }{
		"UTF-8":     {"你好 A", "你好 A"},
		"marked":    {"\xef\xbb\xbf你好 A", "你好 A"},
		"UTF-16LE":  {"\xff\xfe\x60\x4f\x7d\x59 \x00A\x00", "你好 A"},
		"UTF-16BE":  {"\xfe\xff\x4f\x60\x59\x7d\x00 \x00A", "你好 A"},
		"GBK":       {"\xc4\xe3\xba\xc3 A", "你好 A"},
		"cut UTF-8": {"你好，世界 \xe4", "你好，世界 \uFFFD"},
		"empty":     {},
	} {
		must(t, files.Write(dir, name, test.data, false))
		if got, err := files.Read(dir, name, 0, 100); got != test.want || err != nil {
			t.Errorf("%s: read %q, %v", name, got, err)
		}
	}
}

func TestPagesAddUpToTheText(t *testing.T) {
	dir, text := t.TempDir(), strings.Repeat("a好😀\n", 20)
	must(t, files.Write(dir, "a", text, false))
	for limit := range 12 {
		var whole strings.Builder
		for offset, more := 0, true; more; {
			result, err := files.Read(dir, "a", offset, limit)
			must(t, err)
			var page, note string
			if page, note, more = strings.Cut(result, "\n[The text goes on: "); more {
				_, err = fmt.Sscanf(note, "read from offset %d", &offset)
				must(t, err)
			}
			whole.WriteString(page)
		}
		if whole.String() != text {
			t.Errorf("pages of %d gave %q", limit, whole.String())
		}
	}
	for _, offset := range []int{-1, len(text) + 1} {
		if _, err := files.Read(dir, "a", offset, 10); err == nil {
			t.Errorf("offset %d was taken", offset)
		}
	}
}

func TestWriteAndList(t *testing.T) {
	dir := t.TempDir()
	must(t, files.Write(dir, "out/报告.md", "a long first draft", false))
	must(t, files.Write(dir, "out/报告.md", "one", false))
	must(t, files.Write(dir, "out/报告.md", " two", true))
	if err := files.Write(dir, "out/报告.md", strings.Repeat("x", files.MaxSize), true); err == nil {
		t.Error("a file grew past the limit")
	}
	if data, _ := os.ReadFile(filepath.Join(dir, "out", "报告.md")); string(data) != "one two" {
		t.Errorf("the file holds %.50q", data)
	}
	must(t, files.Write(dir, "z", "", false))
	for limit, want := range map[int]string{
		100: "\"out/报告.md\", 7 bytes\n\"z\", 0 bytes\n",
		1:   "\"out/报告.md\", 7 bytes\n[There are more files.]",
	} {
		if got, err := files.List(dir, limit); got != want || err != nil {
			t.Errorf("listed %q, %v", got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	outside := t.TempDir()
	dir, private := filepath.Join(outside, "work"), filepath.Join(outside, "private")
	must(t, os.MkdirAll(filepath.Join(dir, "folder"), 0o700))
	must(t, os.WriteFile(private, []byte("untouched"), 0o600))
	must(t, os.Symlink(private, filepath.Join(dir, "link")))
	must(t, os.Symlink("..", filepath.Join(dir, "up")))
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))

	for _, name := range []string{"../private", private, "link", "up/private", "up/new/file", "pipe", "folder", "", "a\x00b"} {
		text, readErr := files.Read(dir, name, 0, 100)
		for _, err := range []error{readErr, files.Write(dir, name, "changed", false)} {
			if err == nil || strings.Contains(err.Error(), dir) {
				t.Errorf("%q: %q, %v", name, text, err)
			}
		}
	}
	left, _ := os.ReadDir(outside)
	if data, _ := os.ReadFile(private); string(data) != "untouched" || len(left) != 2 {
		t.Errorf("outside are %v and %q", left, data)
	}
	if list, err := files.List(dir, 100); list != "[There are no files.]" || err != nil {
		t.Errorf("listed %q, %v", list, err)
	}

	must(t, files.Write(dir, "image", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", false))
	must(t, files.Write(dir, "huge", "", false))
	must(t, os.Truncate(filepath.Join(dir, "huge"), files.MaxSize+1))
	for name, want := range map[string]string{"image": "binary file (image/png, 16 bytes)", "huge": "16 MiB", "missing": "no such file"} {
		if _, err := files.Read(dir, name, 0, 100); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
