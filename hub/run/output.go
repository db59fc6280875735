package run

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// MaxAnswer bounds the bytes of an answer with its thinking and tool calls.
	MaxAnswer = 16 << 20
	// MaxToolOutput bounds the bytes of one tool result. The rest is cut.
	MaxToolOutput = 256 << 10

	cutNote = "\n[cut: the result was longer]"
	// stepCost is what a tool call or a turn counts as against MaxAnswer, besides its text.
	stepCost         = 1 << 10
	progressInterval = time.Second
	// progressGap is the least time between two reports of a call's own.
	progressGap        = 100 * time.Millisecond
	maxProgressMessage = 512
)

var errTooLong = protocol.Errorf(protocol.CodeModelResponse, "the answer grew past %d MiB and was stopped", MaxAnswer>>20)

// output is the Output of one job. It keeps what a runtime writes valid and bounded.
type output struct {
	stream *hub.Stream
	abort  context.CancelCauseFunc
	clocks sync.WaitGroup

	mu             sync.Mutex
	onFirstToken   func()
	room           int // bytes left; negative once nothing more is taken
	text, thinking joiner
	calls          map[string]*toolCall
	order          []*toolCall
	written        Mark // but for its ToolCalls

	// For the run's Activity.
	began, firstToken time.Time
	tokens            int
	pending           []PendingApproval
}

type toolCall struct {
	identity  *protocol.ToolCall // id and name, for the events that say no more
	status    protocol.ToolStatus
	arguments []byte
	joiner    joiner
	began     time.Time
	progress  *protocol.Progress
	reported  time.Time
	ended     chan struct{}
}

func newOutput(stream *hub.Stream, abort context.CancelCauseFunc, onFirstToken func()) *output {
	return &output{stream: stream, abort: abort, onFirstToken: onFirstToken, began: time.Now(), room: MaxAnswer, calls: map[string]*toolCall{}}
}

// takeLocked reports whether size more bytes fit, and stops the run if they do not.
func (o *output) takeLocked(size int) bool {
	if o.room < 0 {
		return false
	}
	if o.room -= size; o.room < 0 {
		o.abort(errTooLong)
	}
	return o.room >= 0
}

func (o *output) Text(delta string)     { o.delta(protocol.KindText, &o.text, delta) }
func (o *output) Thinking(delta string) { o.delta(protocol.KindThinking, &o.thinking, delta) }

func (o *output) delta(kind protocol.Kind, j *joiner, delta string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.deltaLocked(kind, nil, j.next(delta))
}

func (o *output) deltaLocked(kind protocol.Kind, tool *protocol.ToolCall, text string) bool {
	if text == "" || !o.takeLocked(len(text)) {
		return false
	}
	o.countTokenLocked()
	switch kind {
	case protocol.KindText:
		o.written.Content += len(text)
	case protocol.KindThinking:
		o.written.Thinking += len(text)
	default:
	}
	o.stream.Delta(kind, tool, text)
	return true
}

func (o *output) countTokenLocked() {
	if o.tokens++; o.tokens == 1 {
		o.firstToken = time.Now()
		o.onFirstToken()
	}
}

func (o *output) TurnEnd(stopReason string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.takeLocked(stepCost + len(stopReason)) {
		o.stream.Emit(protocol.Event{Kind: protocol.KindTurnEnd, Text: validText(stopReason)})
	}
}

func (o *output) Mark() Mark {
	o.mu.Lock()
	defer o.mu.Unlock()
	return Mark{o.written.Content, o.written.Thinking, len(o.order)}
}

func (o *output) Withdraw(to Mark) {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := Mark{o.written.Content, o.written.Thinking, len(o.order)}
	if to == now || to.Content > now.Content || to.Thinking > now.Thinking || to.ToolCalls > now.ToolCalls || !o.takeLocked(to.Content+to.Thinking+stepCost) {
		return
	}
	for _, c := range o.order[to.ToolCalls:] {
		if c.status != protocol.ToolEnded {
			c.status = protocol.ToolEnded
			close(c.ended)
		}
	}
	maps.DeleteFunc(o.calls, func(_ string, c *toolCall) bool { return slices.Contains(o.order[to.ToolCalls:], c) })
	o.written, o.order, o.text, o.thinking = to, o.order[:to.ToolCalls], joiner{}, joiner{}
	o.stream.Rewrite(func(a *protocol.Answer) {
		a.Content, a.Thinking, a.ToolCalls = a.Content[:to.Content], a.Thinking[:to.Thinking], a.ToolCalls[:to.ToolCalls]
	})
}

// approval publishes a request or its decision, and reports whether the run is still there to take it.
func (o *output) approval(a protocol.Approval, size int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.takeLocked(stepCost + size) {
		return false
	}
	o.noteApprovalLocked(a)
	o.stream.Emit(protocol.Event{Kind: protocol.KindApproval, Approval: &a})
	return true
}

func (o *output) ToolStart(id, name string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.calls[id] != nil || !o.takeLocked(stepCost+len(id)+len(name)) {
		return
	}
	c := &toolCall{
		identity: &protocol.ToolCall{ID: validText(id), Name: validText(name), Status: protocol.ToolStarted},
		status:   protocol.ToolStarted, began: time.Now(), ended: make(chan struct{}),
	}
	o.calls[id], o.order = c, append(o.order, c)
	o.stream.Emit(protocol.Event{Kind: protocol.KindToolStart, Tool: c.identity})
}

func (o *output) ToolArguments(id, delta string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if c := o.calls[id]; c != nil && c.status == protocol.ToolStarted {
		o.argumentsLocked(c, c.joiner.next(delta))
	}
}

func (o *output) argumentsLocked(c *toolCall, text string) {
	if o.deltaLocked(protocol.KindToolDelta, c.identity, text) {
		c.arguments = append(c.arguments, text...)
	}
}

func (o *output) ToolRun(id string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if c := o.calls[id]; c != nil && o.room >= 0 && o.runLocked(c) {
		o.clocks.Go(func() { o.reportProgress(c) })
	}
}

// runLocked moves a call on to running, and reports whether it did. Every call
// gets here before it ends, since this is when a Chat API client first hears of it.
func (o *output) runLocked(c *toolCall) bool {
	if c.status != protocol.ToolStarted {
		return false
	}
	o.argumentsLocked(c, c.joiner.rest())
	c.status, c.began = protocol.ToolRunning, time.Now()
	running := c.state()
	running.Arguments, running.Elapsed = string(c.arguments), 0
	o.stream.Emit(protocol.Event{Kind: protocol.KindToolRun, Tool: &running})
	return true
}

func (c *toolCall) state() protocol.ToolCall {
	return protocol.ToolCall{ID: c.identity.ID, Name: c.identity.Name, Status: c.status, Elapsed: time.Since(c.began), Progress: c.progress}
}

func (o *output) reportProgress(c *toolCall) {
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case <-c.ended:
			return
		case <-ticker.C:
		}
		o.mu.Lock()
		if c.status == protocol.ToolRunning {
			o.stream.Emit(protocol.Event{Kind: protocol.KindToolProgress, Tool: new(c.state())})
		}
		o.mu.Unlock()
	}
}

func (o *output) ToolProgress(id string, progress protocol.Progress) {
	progress.Message = cutText(validText(progress.Message), maxProgressMessage)
	o.mu.Lock()
	defer o.mu.Unlock()
	c := o.calls[id]
	if sum := progress.Done + progress.Total; c == nil || c.status != protocol.ToolRunning || math.IsNaN(sum) || math.IsInf(sum, 0) {
		return
	}
	c.progress = &progress
	if time.Since(c.reported) >= progressGap { // or else it goes with the next tick
		c.reported = time.Now()
		o.stream.Emit(protocol.Event{Kind: protocol.KindToolProgress, Tool: new(c.state())})
	}
}

// BoundToolOutput returns a tool's result as valid text of at most [MaxToolOutput] bytes.
func BoundToolOutput(result string) string {
	if result = validText(result); len(result) > MaxToolOutput {
		return cutText(result, MaxToolOutput-len(cutNote)) + cutNote
	}
	return result
}

func (o *output) ToolEnd(id, result string, failed bool) {
	result = BoundToolOutput(result)
	o.mu.Lock()
	defer o.mu.Unlock()
	c := o.calls[id]
	if c == nil || c.status == protocol.ToolEnded || !o.takeLocked(len(result)) {
		return
	}
	o.runLocked(c)
	ended := c.state()
	ended.Status, ended.Output, ended.Failed = protocol.ToolEnded, result, failed
	o.endLocked(c, ended)
}

func (o *output) endLocked(c *toolCall, ended protocol.ToolCall) {
	ended.Arguments, ended.Progress = string(c.arguments), nil
	c.status, c.arguments = protocol.ToolEnded, nil
	close(c.ended)
	o.stream.Emit(protocol.Event{Kind: protocol.KindToolEnd, Tool: &ended})
}

// close settles what the runtime left open, and takes nothing more.
func (o *output) close() {
	o.mu.Lock()
	o.deltaLocked(protocol.KindThinking, nil, o.thinking.rest())
	o.deltaLocked(protocol.KindText, nil, o.text.rest())
	for _, c := range o.order {
		if c.status != protocol.ToolEnded {
			o.runLocked(c)
			o.endLocked(c, c.state().Interrupted())
		}
	}
	o.room = -1
	o.mu.Unlock()
	o.clocks.Wait()
}
