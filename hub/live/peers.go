package live

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

const (
	// signalPrefix tells this package's signals from ids. JSON follows it.
	signalPrefix = "live:"
	// maxSignals bounds those that wait to be read. Further ones are lost, as any signal may be.
	maxSignals = 256
	// patience is how long other nodes get to report.
	patience = 400 * time.Millisecond
)

// signal is a question or a report. A report has its question's id.
type signal struct {
	ID     string  `json:"id"`
	Scopes []Scope `json:"scopes,omitempty"`
	report
}

// report has a node's reading of each scope of a question.
type report struct {
	Node     string    `json:"node"`
	Readings []reading `json:"readings,omitempty"`
}

// ask returns the reports of this node and of those others that answer in time.
func (f *Feed) ask(ctx context.Context, nodes []string, scopes []Scope) []report {
	self := f.Hub.Node()
	reports := []report{{self, f.meter.read(scopes)}}
	peers := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return node == self })

	id, answers := protocol.NewID(""), make(chan report, len(peers))
	f.mu.Lock()
	f.asking[id] = answers
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.asking, id)
	}()
	for _, peer := range peers {
		f.tell(peer, signal{id, scopes, report{Node: self}})
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for range peers {
		select {
		case r := <-answers:
			if len(r.Readings) == len(scopes) {
				reports = append(reports, r)
			}
		case <-ctx.Done():
		}
	}
	return reports
}

func (f *Feed) tell(node string, s signal) {
	f.Hub.Signal(node, signalPrefix+string(protocol.Marshal(s)))
}

func (f *Feed) signalled(text string) {
	if text, ours := strings.CutPrefix(text, signalPrefix); ours {
		select {
		case f.signals <- text:
		default:
		}
	}
}

// converse answers other nodes' questions, and hands their reports to whoever asked.
func (f *Feed) converse(ctx context.Context) {
	for {
		var s signal
		select {
		case text := <-f.signals:
			if json.Unmarshal([]byte(text), &s) != nil {
				continue
			}
		case <-ctx.Done():
			return
		}
		if len(s.Scopes) > 0 {
			f.tell(s.Node, signal{ID: s.ID, report: report{f.Hub.Node(), f.meter.read(s.Scopes)}})
			continue
		}
		f.mu.Lock()
		select {
		case f.asking[s.ID] <- s.report: // nil if it comes too late
		default:
		}
		f.mu.Unlock()
	}
}
