package tool_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/larkpal/larkpal/hub/tool"
)

func TestLegalNameKeepsALegalName(t *testing.T) {
	for _, name := range []string{"list-spaces", "_a_", strings.Repeat("x", 64)} {
		if got := tool.LegalName(name); got != name {
			t.Errorf("LegalName(%q) = %q", name, got)
		}
	}
}

func TestLegalNameKeepsNamesApart(t *testing.T) {
	legal := regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	long := strings.Repeat("x", 64)
	seen := map[string]bool{}
	for _, name := range []string{"", "files_read", "files.read", "files/read", "查询价格", "查询库存", long + "a", long + "b", "\xff"} {
		got := tool.LegalName(name)
		if !legal.MatchString(got) || seen[got] || tool.LegalName(got) != got {
			t.Errorf("LegalName(%q) = %q, which is illegal, taken or unstable", name, got)
		}
		seen[got] = true
	}
}
