package terminal

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/larkpal/larkpal/http/client"
	"github.com/larkpal/larkpal/protocol"
)

// Policy says who decides approvals.
type Policy string

// The policies. Under Allow, questions are still denied, since nobody is there to answer them.
const (
	Ask   Policy = "ask"
	Allow Policy = "allow"
	Deny  Policy = "deny"
	Wait  Policy = "wait" // for another device
)

// desk puts a run's approvals to the user, one at a time.
type desk struct {
	*screen
	pending []client.Approval
	answers map[string]string // to the first of them
	asked   int               // how many of its questions are answered
}

func (d *desk) receive(ctx context.Context, a client.Approval) error {
	subject := "questions"
	if len(a.Questions) == 0 {
		subject = brief(a.Tool)
	}
	switch {
	case a.Status != protocol.ApprovalPending:
		d.note("%s: %s", subject, a.Status)
		d.drop(a.ID)
	case d.Policy == Wait:
		d.note("%s: waiting for an answer from another device", subject)
	case d.Policy != Ask:
		return d.decide(ctx, a, d.Policy == Allow && len(a.Questions) == 0, nil)
	default:
		d.pending = append(d.pending, a)
	}
	return nil
}

func (d *desk) drop(id string) {
	at := slices.IndexFunc(d.pending, func(a client.Approval) bool { return a.ID == id })
	if at >= 0 {
		d.pending = slices.Delete(d.pending, at, at+1)
	}
	if at == 0 {
		d.answers, d.asked = map[string]string{}, 0
	}
}

// pose shows what the next line will answer, unless that is the last thing on the screen.
func (d *desk) pose() {
	if len(d.pending) == 0 || d.row == question {
		return
	}
	a := d.pending[0]
	if len(a.Questions) == 0 {
		// The input is shown whole: what is cut off could be what matters.
		d.write(question, fmt.Sprintf("Allow %s %s? [y/N] ", oneLine(a.Tool), a.Input))
		return
	}
	q := a.Questions[d.asked]
	d.write(question, q.Text+"\n")
	for i, option := range q.Options {
		d.write(question, fmt.Sprintf("  %d. %s\n", i+1, oneLine(option)))
	}
	if q.Multiple {
		d.write(question, "Answer (numbers, or text; empty declines): ")
	} else {
		d.write(question, "Answer (empty declines): ")
	}
}

// reply takes a line as the answer to what has been posed.
func (d *desk) reply(ctx context.Context, line string) error {
	a, line := d.pending[0], strings.TrimSpace(line)
	allow := slices.Contains([]string{"y", "yes"}, strings.ToLower(line))
	if len(a.Questions) > 0 {
		q := a.Questions[d.asked]
		d.answers[q.Text], allow = choose(q, line), line != ""
		if d.asked++; allow && d.asked < len(a.Questions) {
			return nil
		}
	}
	answers := d.answers
	if d.drop(a.ID); !allow {
		answers = nil
	}
	return d.decide(ctx, a, allow, answers)
}

func (d *desk) decide(ctx context.Context, a client.Approval, allow bool, answers map[string]string) error {
	err := d.Client.Decide(ctx, a.ID, allow, answers)
	if protocol.HasCode(err, protocol.CodeConflict) { // another device was first, and the stream says how
		return nil
	}
	return err
}

// choose turns the numbers of options into their text. Any other line is an answer as it stands.
func choose(q protocol.Question, line string) string {
	var chosen []string
	for _, field := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" ,，、", r) }) {
		n, err := strconv.Atoi(field)
		if err != nil || n < 1 || n > len(q.Options) || len(chosen) > 0 && !q.Multiple {
			return line
		}
		chosen = append(chosen, q.Options[n-1])
	}
	return strings.Join(chosen, ", ")
}
