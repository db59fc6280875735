package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is stamped by `make dist`. Other builds have the one that Go records:
// the module's version after `go install`, or the commit of a clone.
var version string

func versionLine() string {
	recorded := "(devel)"
	if build, ok := debug.ReadBuildInfo(); ok {
		recorded = build.Main.Version
	}
	return fmt.Sprintf("larkpal %s (%s, %s/%s)", cmp.Or(version, recorded), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run:   func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), versionLine()) },
	}
}
