package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/cmd/larkpal/terminal"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/client"
	"github.com/larkpal/larkpal/hub/agent/profile"
	"github.com/larkpal/larkpal/hub/textfile"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// maxPiped is more than a prompt can have in any encoding. The server has the exact limit.
	maxPiped     = 2 << 20
	listed       = 20
	ownTokenLife = 30 * 24 * time.Hour // it never leaves the process, which may be left open for days
)

type chatOptions struct {
	url, conversation, agent, approve string
	latest, list, stream              bool
}

func chatCommand() *cobra.Command {
	var o chatOptions
	cmd := &cobra.Command{
		Use:   "chat [prompt]",
		Short: "Talk to a server from the terminal",
		Long: "Talk to a server from the terminal. With a prompt, or with input from a pipe, it prints one answer and ends.\n\n" +
			"On the server's machine it needs no token. Elsewhere set LARKPAL_URL, and LARKPAL_TOKEN to a chat token or an API key.\n\n" +
			"Exit codes: 0 answered, 1 refused or unreachable, 2 the run failed, 3 cut short by a limit, 130 cancelled.",
		RunE: func(cmd *cobra.Command, words []string) error {
			signal.Reset(os.Interrupt, syscall.SIGTERM) // until a run is there to cancel, they just end the process
			err := o.run(cmd.Context(), strings.Join(words, " "))
			if protocol.HasCode(err, protocol.CodeUnauthenticated) {
				err = fmt.Errorf("%w (run this as the server's user and with its settings, or give a good LARKPAL_TOKEN)", err)
			}
			if cmd.SilenceErrors = true; err != nil {
				cmd.PrintErrln(cmd.ErrPrefix(), terminal.Harmless(err.Error()))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.url, "url", "", "the server (default LARKPAL_URL, or else the one on this machine)")
	flags.BoolVarP(&o.latest, "continue", "c", false, "continue the conversation that was used last, on any device")
	flags.StringVar(&o.conversation, "conversation", "", "continue the conversation with this id")
	flags.BoolVarP(&o.list, "list", "l", false, "list the latest conversations")
	flags.StringVarP(&o.agent, "agent", "a", "", "the name or id of the agent that answers")
	flags.StringVar(&o.approve, "approve", "", "ask, allow, deny, or wait for another device (default ask at a terminal, and else deny)")
	flags.BoolVar(&o.stream, "stream", isTerminal(os.Stdout), "write the answer as it comes, and not once it is final (default only to a terminal)")
	cmd.MarkFlagsMutuallyExclusive("continue", "conversation", "list")
	return cmd
}

func isTerminal(file *os.File) bool { return isatty.IsTerminal(file.Fd()) }

func exitCode(err error) int {
	switch {
	case errors.Is(err, terminal.ErrFailed):
		return 2
	case errors.Is(err, terminal.ErrCutShort):
		return 3
	case errors.Is(err, terminal.ErrCancelled), errors.Is(err, terminal.ErrLeft):
		return 130
	default:
		return 1
	}
}

func (o chatOptions) run(ctx context.Context, prompt string) error {
	hub, err := o.client()
	if err != nil {
		return err
	}
	if o.list {
		return listConversations(ctx, hub)
	}
	chat, err := o.chat(ctx, hub)
	if err != nil {
		return err
	}
	if isTerminal(os.Stdin) {
		chat.Lines = readLines(os.Stdin)
	} else if prompt, err = withPiped(prompt); err != nil {
		return err
	}
	interrupts := make(chan os.Signal, 2)
	signal.Notify(interrupts, os.Interrupt)
	chat.Interrupts = interrupts

	switch {
	case prompt != "":
		err = chat.Answer(ctx, prompt)
	case chat.Lines != nil:
		fmt.Fprintln(os.Stderr, "Ctrl-C stops an answer, and Ctrl-D leaves.")
		err = chat.Converse(ctx)
	case chat.Conversation != "":
		err = chat.Rejoin(ctx)
	default:
		err = errors.New("there is no prompt: give one as an argument, or on standard input")
	}
	if chat.Conversation != "" && chat.Conversation != o.conversation {
		fmt.Fprintln(os.Stderr, "To continue: larkpal chat --conversation", terminal.Harmless(chat.Conversation))
	}
	return err
}

// client signs in as the operator only to the server that the settings describe.
func (o chatOptions) client() (*client.Client, error) {
	hub := &client.Client{URL: cmp.Or(o.url, os.Getenv("LARKPAL_URL")), Token: strings.TrimSpace(os.Getenv("LARKPAL_TOKEN")), Channel: "terminal"}
	if hub.URL != "" {
		if hub.Token == "" {
			return nil, errors.New("a server that is given by its URL needs LARKPAL_TOKEN: a chat token or an API key")
		}
		return hub, nil
	}
	cfg, err := loadConfig()
	if err != nil {
		return nil, err
	}
	if hub.URL, cfg.TokenLife = cfg.LocalURL(), ownTokenLife; hub.Token != "" {
		return hub, nil
	}
	token, err := larkpal.Token(cfg, auth.Operator)
	hub.Token = token.Token
	return hub, err
}

func (o chatOptions) chat(ctx context.Context, hub *client.Client) (chat *terminal.Chat, err error) {
	chat = &terminal.Chat{
		Client: hub, Conversation: o.conversation, Agent: o.agent, Answers: os.Stdout, Notes: os.Stderr, Stream: o.stream,
		Styled: isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" && os.Getenv("NO_COLOR") == "",
	}
	policies := []terminal.Policy{terminal.Deny, terminal.Allow, terminal.Wait}
	if isTerminal(os.Stdin) {
		policies = slices.Insert(policies, 0, terminal.Ask)
	}
	if chat.Policy = cmp.Or(terminal.Policy(o.approve), policies[0]); !slices.Contains(policies, chat.Policy) {
		return nil, errors.New("--approve must be allow, deny, wait, or at a terminal ask")
	}
	if o.latest {
		latest, err := hub.Conversations(ctx, 1)
		if len(latest) == 0 {
			return nil, cmp.Or(err, errors.New("there is no conversation to continue"))
		}
		chat.Conversation = latest[0].ID
	}
	if o.agent != "" && !protocol.IsID(profile.Kind.Prefix, o.agent) {
		chat.Agent, err = hub.AgentID(ctx, o.agent)
	}
	return chat, err
}

func listConversations(ctx context.Context, hub *client.Client) error {
	conversations, err := hub.Conversations(ctx, listed)
	for _, c := range conversations {
		fmt.Println(terminal.Harmless(c.ID + "\t" + c.UpdatedAt + "\t" + c.Title))
	}
	return err
}

// withPiped adds standard input to a prompt.
func withPiped(prompt string) (string, error) {
	data, err := io.ReadAll(io.LimitReader(os.Stdin, maxPiped+1))
	if len(data) > maxPiped {
		return "", errors.New("standard input is too long for a prompt, which is at most 1 MiB")
	}
	text := textfile.Decode(data)
	if !textfile.IsText(text) {
		return "", errors.New("standard input is not text")
	}
	return strings.Trim(prompt+"\n\n"+text, "\r\n"), err
}

// readLines reads for the rest of the process's life, since a read of the terminal cannot be stopped.
func readLines(keyboard io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for typed := bufio.NewScanner(keyboard); typed.Scan(); {
			lines <- strings.ToValidUTF8(typed.Text(), "") // some terminals erase half a character
		}
	}()
	return lines
}
