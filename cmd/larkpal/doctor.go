package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/larkpal/larkpal"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the database, Redis, the runtime and the Feishu app, and say what to fix",
		Args:  cobra.NoArgs,
		RunE: configured(func(cmd *cobra.Command, cfg larkpal.Config) (err error) {
			larkpal.Doctor(cmd.Context(), cfg, func(f larkpal.Finding) {
				verdict, text := "ok", f.Found
				switch {
				case f.Fault != nil:
					verdict, text, err = "FAIL", f.Fault.Error(), errors.New("not everything works")
				case f.Advice != "":
					verdict, text = "note", text+"\n"+strings.TrimSpace(f.Advice)
				}
				fmt.Fprintf(cmd.OutOrStdout(), "%-4s  %s: %s\n", verdict, f.Subject, strings.ReplaceAll(text, "\n", "\n      "))
			})
			return err
		}),
	}
}
