package terminal

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/larkpal/larkpal/http/client"
	"github.com/larkpal/larkpal/protocol"
)

const (
	dim, plain = "\x1b[2m", "\x1b[0m"
	// A status is kept to one row by turning wrapping off, so that it can be erased.
	noWrap, wrap, eraseRow = "\x1b[?7l", "\x1b[?7h", "\r\x1b[2K"

	maxDetail = 160 // characters of a tool's input or output
)

// Harmless returns text that cannot move the cursor, change the terminal's state or
// reorder what is shown. Such characters become visible marks, and carriage returns go.
func Harmless(text string) string {
	const controlPictures = '␀'
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\r':
			return -1
		case r < ' ':
			return controlPictures + r
		case unicode.IsControl(r), '\u202a' <= r && r <= '\u202e', '\u2066' <= r && r <= '\u2069':
			return unicode.ReplacementChar
		default:
			return r
		}
	}, text)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func brief(text string) string {
	if text = oneLine(text); len([]rune(text)) > maxDetail {
		return fmt.Sprintf("%.*s…", maxDetail, text)
	}
	return text
}

// row is what the cursor's row holds so far.
type row int

const (
	empty row = iota
	answer
	thought
	status
	question
)

// screen puts the answer on one writer and all else on another, which may be the same terminal.
type screen struct {
	*Chat
	row   row
	tools map[string]bool // that have been announced
	err   error           // the first failure to write an answer
}

func (s *screen) write(kind row, text string) {
	if text = Harmless(text); text == "" {
		return
	}
	if s.row != kind || kind == status {
		s.endRow()
	}
	if s.row = kind; strings.HasSuffix(text, "\n") {
		s.row = empty
	}
	if kind == answer {
		_, err := io.WriteString(s.Answers, text)
		s.err = cmp.Or(s.err, err)
		return
	}
	if kind == status {
		text = noWrap + text + wrap
	}
	if s.Styled && kind != question {
		text = dim + text + plain
	}
	fmt.Fprint(s.Notes, text)
}

func (s *screen) endRow() {
	switch s.row {
	case status:
		fmt.Fprint(s.Notes, eraseRow)
	case answer, thought, question: // not on Answers, whose text must stay as it is
		fmt.Fprintln(s.Notes)
	}
	s.row = empty
}

func (s *screen) endAnswer() {
	if s.row == answer {
		s.write(answer, "\n")
	}
	s.endRow()
}

func (s *screen) note(format string, args ...any) {
	s.endRow()
	s.write(thought, fmt.Sprintf(format, args...)+"\n")
}

func (s *screen) show(event client.Event) {
	switch event := event.(type) {
	case client.Text:
		if s.Stream {
			s.write(answer, string(event))
		}
	case client.Thinking:
		if s.Styled {
			s.write(thought, string(event))
		}
	case client.Tool:
		s.showTool(event)
	case client.Restart:
		if clear(s.tools); s.Stream {
			s.note("The text above was taken back. The answer is now:")
		}
	}
}

func (s *screen) showTool(tool client.Tool) {
	name := brief(tool.Name)
	if !s.tools[tool.ID] {
		s.tools[tool.ID] = true
		s.note("→ %s %s", name, brief(string(tool.Input)))
	}
	switch took := time.Duration(tool.DurationMS) * time.Millisecond; {
	case tool.IsError:
		s.note("✗ %s (%s) %s", name, took, brief(tool.Output))
	case tool.Status == protocol.ToolEnded:
		s.note("✓ %s (%s) %s", name, took, brief(tool.Output))
	case s.Styled && s.row != question:
		s.write(status, fmt.Sprintf("… %s %ds %s", name, tool.ElapsedSeconds, describe(tool.Progress)))
	}
}

func describe(p *protocol.Progress) string {
	switch {
	case p == nil:
		return ""
	case p.Total > 0:
		return fmt.Sprintf("%.0f%% %s", 100*p.Done/p.Total, brief(p.Message))
	default:
		return brief(p.Message)
	}
}
