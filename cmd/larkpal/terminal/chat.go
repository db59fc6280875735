// Package terminal is the screen and keyboard of `larkpal chat`. Nothing that
// comes from the server reaches the terminal except through [Harmless].
package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/larkpal/larkpal/http/client"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// pasteGap is the longest pause between lines that still count as one prompt.
	pasteGap = 30 * time.Millisecond
	// maxLine is just under the 4,095 bytes that Linux keeps of a typed line. It drops the rest without a sign.
	maxLine = 4000
)

var errLongLine = errors.New("nothing was sent, since a terminal cuts lines of over 4,000 bytes: break the line, or pipe the text into larkpal chat")

// Why an answer is not whole.
var (
	ErrFailed    = errors.New("the run failed")
	ErrCutShort  = errors.New("a limit on length or turns cut the answer short")
	ErrCancelled = errors.New("the run was cancelled")
	ErrLeft      = errors.New("left without waiting for the run to end")
)

// Chat is one conversation at a terminal or in a pipe.
type Chat struct {
	Client *client.Client
	// Conversation is empty until the first prompt has made one.
	Conversation, Agent string
	Policy              Policy

	// Lines are what the user types, until the channel closes. It is nil without a keyboard.
	Lines      <-chan string
	Interrupts <-chan os.Signal
	// Answers gets the text of answers, and Notes all else.
	Answers, Notes io.Writer
	// Stream writes text as it comes. Without it an answer is written once, when it is final.
	Stream bool
	// Styled says that Notes is a terminal, which also gets thinking and progress.
	Styled bool

	ahead []string // lines typed during an answer
}

// Converse shows the run that is under way, if any. Then it answers prompts from
// Lines, until they end or the user interrupts while nothing runs.
func (c *Chat) Converse(ctx context.Context) error {
	s := &screen{Chat: c}
	var err error
	if c.Conversation != "" {
		if err = c.Rejoin(ctx); errors.Is(err, ErrLeft) || protocol.HasCode(err, protocol.CodeNotFound) {
			return err
		}
	}
	for c.Lines != nil {
		if err != nil {
			s.note("%v", err)
		}
		s.write(question, "> "+strings.Join(c.ahead, "\n"))
		prompt, ok := c.readPrompt()
		if !ok {
			s.endRow()
			break
		}
		if s.row, err = empty, nil; strings.TrimSpace(prompt) == "" {
			continue
		}
		if slices.ContainsFunc(strings.Split(prompt, "\n"), mayBeCut) {
			err = errLongLine
		} else if err = c.Answer(ctx, prompt); errors.Is(err, ErrLeft) {
			return err
		}
	}
	return nil
}

func mayBeCut(line string) bool { return len(line) > maxLine }

func (c *Chat) readPrompt() (prompt string, ok bool) {
	lines := c.ahead
	c.ahead = nil
	var pause <-chan time.Time
	for {
		select {
		case line, ok := <-c.Lines:
			if !ok {
				return "", false
			}
			lines, pause = append(lines, line), time.After(pasteGap)
		case <-pause:
			return strings.TrimRight(strings.Join(lines, "\n"), "\n"), true
		case <-c.Interrupts:
			return "", false
		}
	}
}

// Answer sends a prompt and shows its answer. The first interrupt cancels the run, and a second leaves.
func (c *Chat) Answer(ctx context.Context, text string) error {
	prompt := client.Prompt{Text: text, Conversation: c.Conversation, Agent: c.Agent}
	return c.follow(ctx, func(ctx context.Context) (*client.Run, error) { return c.Client.Ask(ctx, prompt) })
}

// Rejoin is Answer for the run that the conversation has under way, if it has one.
func (c *Chat) Rejoin(ctx context.Context) error {
	return c.follow(ctx, func(ctx context.Context) (*client.Run, error) { return c.Client.Join(ctx, c.Conversation) })
}

func (c *Chat) follow(ctx context.Context, open func(context.Context) (*client.Run, error)) error {
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, leave := context.WithCancelCause(ctx)
	defer leave(nil)

	interrupted := make(chan struct{})
	workers.Go(func() {
		for _, react := range []func(){func() { close(interrupted) }, func() { leave(ErrLeft) }} {
			select {
			case <-c.Interrupts:
				react()
			case <-ctx.Done():
			}
		}
	})
	run, err := open(ctx)
	if run == nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	c.Conversation = run.Conversation
	events := make(chan client.Event)
	workers.Go(func() {
		defer run.Close()
		for event, err := range run.Events() {
			if err != nil {
				leave(err)
				return
			}
			select {
			case events <- event:
			case <-ctx.Done():
			}
		}
	})
	return c.attend(ctx, run, events, interrupted)
}

// attend shows a run's events and takes the user's replies, until the run or ctx ends.
func (c *Chat) attend(ctx context.Context, run *client.Run, events <-chan client.Event, interrupted <-chan struct{}) (err error) {
	d := &desk{screen: &screen{Chat: c, tools: map[string]bool{}}, answers: map[string]string{}}
	defer d.endAnswer()
	for err == nil && ctx.Err() == nil {
		if c.Lines == nil && len(d.pending) > 0 {
			err = d.reply(ctx, "")
			continue
		}
		d.pose()
		select {
		case event := <-events:
			switch event := event.(type) {
			case client.End:
				if !c.Stream {
					d.write(answer, run.Text())
				}
				return cmp.Or(d.err, outcome(event))
			case client.Approval:
				err = d.receive(ctx, event)
			default:
				d.show(event)
			}
		case line, ok := <-c.Lines:
			switch {
			case !ok:
				c.Lines = nil
			case len(d.pending) == 0: // so it can never approve what the user has yet to see
				c.ahead = append(c.ahead, line)
			case mayBeCut(line):
				d.row = empty
				d.note("%v", errLongLine)
			default:
				d.row = empty
				err = d.reply(ctx, line)
			}
		case <-interrupted:
			interrupted, d.pending, err = nil, nil, run.Cancel(ctx)
		case <-ctx.Done():
		}
	}
	return cmp.Or(context.Cause(ctx), err)
}

func outcome(end client.End) error {
	switch {
	case end.Error != nil:
		return fmt.Errorf("%w: %w", ErrFailed, end.Error)
	case end.Status == protocol.StatusError:
		return ErrFailed
	case end.Status == protocol.StatusCancelled:
		return ErrCancelled
	case end.Reason != protocol.FinishStop:
		return ErrCutShort
	default:
		return nil
	}
}
