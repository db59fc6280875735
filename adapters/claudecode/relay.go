package claudecode

import "github.com/larkpal/larkpal/hub/run"

// relay turns the CLI's lines into an answer.
type relay struct {
	out run.Output

	streamed string          // the message that comes as deltas, and then again as whole blocks
	blocks   map[int]started // its blocks, by index
	stop     string          // the stop reason of a message that came without deltas, until all of it has
}

type started struct {
	at   run.Mark
	tool string
}

func (r *relay) take(l *line) {
	if r.stop != "" && l.Type != "assistant" {
		r.out.TurnEnd(r.stop)
		r.stop = ""
	}
	switch {
	case l.Abandoned != nil:
		if first, ok := r.blocks[l.Abandoned.From]; ok && l.Abandoned.Message == r.streamed {
			r.out.Withdraw(first.at)
		}
		r.streamed, r.blocks = "", nil
	case l.Type == "stream_event":
		r.event(&l.Event)
	case l.Type == "assistant" && !l.IsAPIError && l.Message.ID != r.streamed:
		for _, b := range l.Message.Content {
			r.begin(b)
			r.out.ToolArguments(b.ID, string(b.Input))
		}
		r.stop = l.Message.StopReason
	case l.Type == "user":
		for _, b := range l.Message.Content {
			if b.Type == "tool_result" {
				r.out.ToolEnd(b.ToolUse, b.Content.String(), b.IsError)
			}
		}
	}
}

func (r *relay) event(e *event) {
	switch e.Type {
	case "message_start":
		r.streamed, r.blocks = e.Message.ID, map[int]started{}
	case "content_block_start":
		if r.blocks != nil {
			r.blocks[e.Index] = started{r.out.Mark(), e.Block.ID}
		}
		r.begin(e.Block)
	case "content_block_delta":
		r.out.Thinking(e.Delta.Thinking)
		r.out.Text(e.Delta.Text)
		r.out.ToolArguments(r.blocks[e.Index].tool, e.Delta.JSON)
	case "message_delta":
		if e.Delta.StopReason != "" {
			r.out.TurnEnd(e.Delta.StopReason)
		}
	}
}

func (r *relay) begin(b block) {
	switch b.Type {
	case "text":
		r.out.Text(b.Text)
	case "thinking":
		r.out.Thinking(b.Thinking)
	case "tool_use":
		r.out.ToolStart(b.ID, publicName(b.Name))
	}
}
