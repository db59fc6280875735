package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/larkpal/larkpal"
)

func backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup [file or folder]",
		Short: "Write the database, the secrets and the working files to a .tar.gz, also while serving",
		Args:  cobra.MaximumNArgs(1),
		RunE: configured(func(cmd *cobra.Command, cfg larkpal.Config) error {
			file := cmp.Or(cmd.Flags().Arg(0), ".")
			if info, err := os.Stat(file); err == nil && info.IsDir() {
				file = filepath.Join(file, time.Now().UTC().Format("larkpal-20060102-150405.tar.gz"))
			}
			if err := larkpal.Backup(cmd.Context(), cfg, file); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), file)
			return nil
		}),
	}
}
