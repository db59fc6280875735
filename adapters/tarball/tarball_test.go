package tarball_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/larkpal/larkpal/adapters/tarball"
)

func TestNoFileStopsThePacking(t *testing.T) {
	work, into, deep := filepath.Join(t.TempDir(), "work"), t.TempDir(), strings.Repeat("/d", 65)
	err := errors.Join(
		os.MkdirAll(work+deep+"/d", 0o700),
		os.WriteFile(work+"/locked", nil, 0),
		os.WriteFile(work+"/sparse", nil, 0o600), os.Truncate(work+"/sparse", 1<<30+1),
		os.WriteFile(work+"/z", []byte("kept"), 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"work" + deep, "work/locked", "work/sparse"}
	if os.Geteuid() == 0 { // who can read anything
		want = slices.Delete(want, 1, 2)
	}
	file := filepath.Join(into, "packed")
	if leftOut, err := tarball.Pack(t.Context(), file, work, work+"-absent"); err != nil || !slices.Equal(leftOut, want) {
		t.Fatalf("left out %q, %v", leftOut, err)
	}
	if _, err := tarball.Pack(t.Context(), file); !errors.Is(err, os.ErrExist) {
		t.Errorf("packing over a file: %v", err)
	}
	if kept, err := exec.Command("tar", "-xzOf", file, "work/z").Output(); string(kept) != "kept" {
		t.Errorf("unpacked %q, %v", kept, err)
	}
}
