// Command larkpal runs a node of the LarkPal hub, looks after it, and talks to it.
package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/http/auth"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := newRoot().ExecuteContext(ctx); err != nil {
		os.Exit(exitCode(err))
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:               "larkpal",
		Short:             "A realtime hub for AI agents",
		Long:              "A realtime hub for AI agents.\n\nSettings come from the environment, and from a .env file in the current folder.",
		Version:           versionLine(),
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.AddCommand(serveCommand(), chatCommand(), tokenCommand(), doctorCommand(), backupCommand(), migrateCommand(), versionCommand())
	return root
}

func loadConfig() (larkpal.Config, error) {
	vars, err := larkpal.Environment(".env")
	if err != nil {
		return larkpal.Config{}, err
	}
	return larkpal.LoadConfig(vars)
}

// configured adapts a command's work, which needs the configuration.
func configured(work func(*cobra.Command, larkpal.Config) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		cfg, err := loadConfig()
		if err != nil {
			return err
		}
		// Child processes get an environment of their own. This is for any that would not.
		if err := os.Unsetenv("LARK_APP_SECRET"); err != nil {
			return err
		}
		return work(cmd, cfg)
	}
}

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the server, and print a link that signs the operator in",
		Args:  cobra.NoArgs,
		RunE: configured(func(cmd *cobra.Command, cfg larkpal.Config) error {
			listener, err := net.Listen("tcp", cfg.Address())
			if err != nil {
				return fmt.Errorf("%w (LARKPAL_GATEWAY_HOST and LARKPAL_GATEWAY_PORT set the address)", err)
			}
			defer listener.Close()
			cfg.Port = listener.Addr().(*net.TCPAddr).AddrPort().Port()
			link, err := larkpal.SignInLink(cmd.Context(), cfg, auth.Operator)
			if err != nil {
				return err
			}
			server, err := larkpal.New(cmd.Context(), cfg)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "\nLarkPal is running. This link signs one browser in, within an hour:\n\n  %s\n\n", link)
			return server.Serve(cmd.Context(), listener)
		}),
	}
}

func tokenCommand() *cobra.Command {
	var id auth.Identity
	var link bool
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Print a chat token, or a sign-in link",
		Args:  cobra.NoArgs,
		RunE: configured(func(cmd *cobra.Command, cfg larkpal.Config) error {
			if id.Role == "" && id.User() == auth.Operator.User() {
				id.Role = auth.Operator.Role
			}
			var token auth.Token
			var err error
			if link {
				token.Token, err = larkpal.SignInLink(cmd.Context(), cfg, id)
			} else {
				token, err = larkpal.Token(cfg, id)
			}
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), token.Token)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&id.TenantKey, "tenant", auth.Operator.TenantKey, "the user's tenantKey")
	cmd.Flags().StringVar(&id.OpenID, "open-id", auth.Operator.OpenID, "the user's openId")
	cmd.Flags().StringVar(&id.UserID, "user-id", "", "the user's userId")
	cmd.Flags().StringVar((*string)(&id.Role), "role", "", "admin or user (default admin for the operator, and user for others)")
	cmd.Flags().BoolVar(&link, "link", false, "print a one-time link to the console instead")
	return cmd
}

func migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "migrate-store",
		Short: "Copy the workspace's SQLite database to the PostgreSQL database at LARKPAL_DATABASE_URL",
		Args:  cobra.NoArgs,
		RunE: configured(func(cmd *cobra.Command, cfg larkpal.Config) error {
			rows, err := larkpal.MigrateStore(cmd.Context(), cfg)
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Copied %d conversations with %d runs. The SQLite file is unchanged.\n"+
					"Give every node the same LARKPAL_API_SECRET and LARKPAL_ENCRYPTION_KEY; generated ones are in %s.\n",
					rows["conversations"], rows["runs"], filepath.Join(cfg.Workspace, ".secrets"))
			}
			return err
		}),
	}
}
