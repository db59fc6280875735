// Package npmtest installs the programs from npm that tests run against.
package npmtest

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"sync"
	"testing"
)

// installs holds one func() (string, error) for each package and version.
var installs sync.Map

// Install returns a node_modules folder that holds a package, whose commands are in .bin.
// It installs it into the user's cache the first time. If it cannot, it does as [Require] does.
func Install(t testing.TB, name, version string) string {
	t.Helper()
	once, _ := installs.LoadOrStore(name+"@"+version, sync.OnceValues(func() (string, error) { return install(name, version) }))
	dir, err := once.(func() (string, error))()
	Require(t, err)
	return filepath.Join(dir, "node_modules")
}

// Require skips a test for what the machine lacks, or fails it if CI is "true".
func Require(t testing.TB, lack error) {
	t.Helper()
	switch {
	case lack == nil:
	case os.Getenv("CI") == "true":
		t.Fatal(lack)
	default:
		t.Skip(lack)
	}
}

func install(name, version string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "larkpal", path.Base(name)+"-"+version)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), "draft")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	npm := exec.Command("npm", "install", "--prefix", draft, "--ignore-scripts", "--no-audit", "--no-fund", name+"@"+version)
	if output, err := npm.CombinedOutput(); err != nil {
		return "", fmt.Errorf("install %s with npm: %w\n%s", name, err, output)
	}
	_ = os.Rename(draft, dir) // another package's tests may have been quicker
	_, err = os.Stat(dir)
	return dir, err
}
