package protocol_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"
	"unicode/utf8"

	"github.com/larkpal/larkpal/protocol"
)

func randomEvents(r *rand.Rand) []*protocol.Event {
	kinds := []protocol.Kind{
		protocol.KindText, protocol.KindText, protocol.KindThinking, protocol.KindTurnEnd,
		protocol.KindToolDelta, protocol.KindToolDelta, protocol.KindToolRun, protocol.KindToolEnd,
	}
	tools := []*protocol.ToolCall{{ID: "a", Output: "x"}, {ID: "b", Failed: true}}
	events := []*protocol.Event{{Kind: protocol.KindToolStart, Tool: tools[0]}, {Kind: protocol.KindToolStart, Tool: tools[1]}}
	running := map[*protocol.ToolCall]bool{}
	for range r.IntN(40) {
		e := &protocol.Event{Kind: kinds[r.IntN(len(kinds))], Tool: tools[r.IntN(2)], Text: []string{"a", "好", "🎉"}[r.IntN(3)]}
		running[e.Tool] = running[e.Tool] || e.Kind == protocol.KindToolRun || e.Kind == protocol.KindToolEnd
		if e.Kind != protocol.KindToolDelta || !running[e.Tool] {
			events = append(events, e)
		}
	}
	for i, e := range events {
		e.Seq = uint64(i + 2)
	}
	return events
}

func fold(from *protocol.Run, events []*protocol.Event) *protocol.Run {
	f := protocol.NewFold(from)
	for _, e := range events {
		f.Apply(e)
	}
	return f.Run()
}

func TestSnapshotsAndMergingChangeNothing(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		events, start := randomEvents(r), &protocol.Run{Status: protocol.StatusRunning, Seq: 1}
		cut := r.IntN(len(events))
		want := fold(start, events)
		if got := fold(fold(start, protocol.MergeDeltas(events[:cut])), protocol.MergeDeltas(events[cut:])); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: got %+v, want %+v", seed, got, want)
		}
	}
}

func FuzzTextStaysText(f *testing.F) {
	f.Add("a\n\nevent: done\ndata: {}\r\u2028\"", `{"a":`+"\n"+`1}`)
	f.Fuzz(func(t *testing.T, text, arguments string) {
		if !utf8.ValidString(text) {
			return
		}
		run := &protocol.Run{Answer: protocol.Answer{Content: text, ToolCalls: []protocol.ToolCall{{Name: text, Arguments: arguments, ContentAt: len(arguments)}}}}
		snapshot := run.Event(protocol.KindSnapshot)
		var frame struct{ Data struct{ Content string } }
		if err := json.Unmarshal(protocol.Socket.Encode(snapshot, "c"), &frame); err != nil || frame.Data.Content != text {
			t.Errorf("the frame has %q, %v", frame.Data.Content, err)
		}
		var delta struct {
			RequestID string `json:"request_id"`
			Data      struct{ Delta string }
		}
		encoded := protocol.Socket.Encode(&protocol.Event{Kind: protocol.KindText, RequestID: text, Text: text}, "c")
		if err := json.Unmarshal(encoded, &delta); err != nil || delta.Data.Delta != text || delta.RequestID != text {
			t.Errorf("the delta is %s, %v", encoded, err)
		}
		if event := protocol.Gateway.Encode(snapshot, "c"); bytes.Count(event, []byte("\n")) != 4 || bytes.Contains(event, []byte("\r")) {
			t.Errorf("the event is not three lines: %q", event)
		}
	})
}

func FuzzMessageID(f *testing.F) {
	f.Add(protocol.MessageID(protocol.NewID(protocol.RunPrefix), protocol.RoleUser))
	f.Add("msg_aaaaaaaaaaaaaaaaa")
	f.Fuzz(func(t *testing.T, id string) {
		if run, role, ok := protocol.ParseMessageID(id); ok && (protocol.MessageID(run, role) != id || !protocol.IsID(protocol.RunPrefix, run)) {
			t.Errorf("%q reads as %q, %q", id, run, role)
		}
	})
}
