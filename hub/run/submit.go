package run

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/larkpal/larkpal/protocol"
)

const (
	// DefaultChannel is the channel of a prompt that names none.
	DefaultChannel = "web"
	// FeishuChannel is the channel of what is said to the Feishu bot.
	FeishuChannel = "feishu-bot"

	// MaxPrompt bounds the bytes of a prompt's text.
	MaxPrompt = 1 << 20

	maxChannel     = 32
	maxTitle       = 200 // characters
	promptTitleLen = 40  // characters of a prompt that make a title
)

// Submit stores a prompt, tells the user's devices, and runs it when its turn
// comes. Once it returns without error the prompt is safe.
func (m *Manager) Submit(ctx context.Context, s Submission) (*Receipt, error) {
	if err := m.admit(ctx, &s); err != nil {
		return nil, err
	}
	s.Prompt.Channel, s.Prompt.Text = cmp.Or(s.Prompt.Channel, DefaultChannel), validText(s.Prompt.Text)
	s.Prompt.Attachments, s.Title = describe(s.Files), titleOf(s.Prompt.Text)

	refund, err := s.pay(ctx)
	if err != nil {
		return m.repeatOf(ctx, s, err)
	}
	var by *Claimant
	if m.reserve() {
		by = &m.claimant
	}
	ctx, cancel := detach(ctx)
	defer cancel()
	receipt, err := m.store.Enqueue(ctx, s, by)
	isNew := err == nil && !receipt.Repeated
	var j *job
	if isNew && receipt.Run.Status == protocol.StatusRunning {
		j = m.register(Owned{s.User, receipt.Run}) // before anyone can know of it and cancel it
	} else if by != nil {
		m.release()
	}
	if !isNew {
		refund()
		return receipt, err
	}

	m.announceStopped(s.User, receipt.Interrupted...)
	prompt := receipt.Run.Event(protocol.KindPrompt)
	switch {
	case s.Unlisted:
		m.hub.Publish(s.User, prompt)
	case receipt.Created:
		m.hub.Publish(s.User, conversationEvent(protocol.KindCreated, receipt.Conversation), prompt)
	default:
		m.hub.Publish(s.User, prompt, conversationEvent(protocol.KindUpdated, receipt.Conversation))
	}
	if j != nil {
		go m.execute(j)
	}
	return receipt, nil
}

func (s *Submission) pay(ctx context.Context) (refund func(), err error) {
	if s.Toll == nil {
		return func() {}, nil
	}
	return s.Toll(ctx, s.Prompt.Options)
}

// Prepay pays the toll of a prompt that will be submitted later, without one.
func (m *Manager) Prepay(ctx context.Context, s Submission) (refund func(), err error) {
	if err := m.settleAgent(ctx, &s); err != nil {
		return nil, err
	}
	return s.pay(ctx)
}

// repeatOf returns the refusal unless the submission only repeats another, which is free.
func (m *Manager) repeatOf(ctx context.Context, s Submission, refusal error) (*Receipt, error) {
	if s.Key != "" {
		if first, err := m.store.RunWithKey(ctx, s.User, s.Key); err == nil {
			return &Receipt{Run: first, Repeated: true}, nil
		}
	}
	return nil, refusal
}

// Check refuses what Submit would refuse before it stores anything.
func (m *Manager) Check(ctx context.Context, s Submission) error { return m.admit(ctx, &s) }

func (m *Manager) admit(ctx context.Context, s *Submission) error {
	if err := s.check(); err != nil {
		return err
	}
	return m.admitOptions(ctx, s)
}

// admitOptions settles who answers, and asks them whether they will.
func (m *Manager) admitOptions(ctx context.Context, s *Submission) error {
	if err := m.settleAgent(ctx, s); err != nil {
		return err
	}
	if specialist := m.specialist(s.Prompt.Options); specialist != nil {
		return specialist.Admit(ctx, s)
	}
	if s.Prompt.Options.Agent != "" {
		return protocol.Errorf(protocol.CodeAgentNotFound, "no such agent")
	}
	if picky, ok := m.runtime.(OptionChecker); ok {
		if err := picky.Check(s.Prompt.Options); err != nil {
			return err
		}
	}
	return m.outfitter.Check(ctx, s.Prompt.Options)
}

func (s *Submission) check() error {
	options := s.Prompt.Options
	switch {
	case len(s.Prompt.Text) > MaxPrompt:
		return protocol.TooLarge("a prompt", MaxPrompt)
	case options.MaxBudgetUSD < 0:
		return protocol.Errorf(protocol.CodeInvalid, "the budget is negative")
	case options.ResultFile != "" && !filepath.IsLocal(options.ResultFile):
		return protocol.Errorf(protocol.CodeInvalid, "the result file must be inside the working directory")
	case strings.TrimSpace(s.Prompt.Text) == "":
		return protocol.Errorf(protocol.CodeInvalid, "the prompt is empty")
	case options.MaxTurns < 0:
		return protocol.Errorf(protocol.CodeInvalid, "the turn limit is negative")
	case s.OnBusy != "" && s.OnBusy != BusyQueue && s.OnBusy != BusyReject && s.OnBusy != BusyInterrupt:
		return protocol.Errorf(protocol.CodeInvalid, "on_busy must be queue, reject or interrupt")
	}
	return cmp.Or(
		checkChannel(cmp.Or(s.Prompt.Channel, DefaultChannel)), checkFiles(s.Files),
		CheckName("the idempotency key", s.Key), CheckName("the request id", s.Prompt.RequestID),
		CheckName("the model", options.Model), CheckName("the scenario", options.Scenario), CheckName("the result file", options.ResultFile),
	)
}

func checkChannel(name string) error {
	if name == "" || len(name) > maxChannel || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		return protocol.Errorf(protocol.CodeInvalid, "a channel is 1 to %d lower-case letters, digits, - and _", maxChannel)
	}
	return nil
}

// titleOf returns the start of a prompt as one line.
func titleOf(prompt string) string {
	prompt = strings.TrimSpace(prompt)
	title := []rune(oneLine(cutText(prompt, 64*promptTitleLen)))
	if len(title) <= promptTitleLen {
		return string(title)
	}
	return strings.TrimSpace(string(title[:promptTitleLen])) + "…"
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
