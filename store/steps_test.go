package store_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/workflow"
	"github.com/larkpal/larkpal/protocol"
	"github.com/larkpal/larkpal/store"
)

// checkHandovers lets one node after another die with an execution, each after it has finished one step.
func checkHandovers(t *testing.T, s *store.Store) {
	ctx, user := t.Context(), protocol.User{Tenant: "acme", OpenID: "ann"}
	flow := &catalog.Record{Header: catalog.Header{ID: "wf_1", Tenant: user.Tenant}, Kind: workflow.Kind.Name, Spec: []byte("{}"), State: []byte("{}")}
	must(t, s.SaveResource(ctx, flow, catalog.Index{Name: "flow"}))
	receipt, err := s.Enqueue(ctx, run.Submission{User: user, Prompt: workflow.Submission(flow.ID, nil, "web").Prompt}, nil)
	must(t, err)

	var expired []run.Expired
	for term := range run.MaxLapses + 1 {
		node := fmt.Sprint("node", term)
		owned, err := s.Claim(ctx, receipt.Run.Conversation, run.Claimant{Node: node})
		must(t, err)
		if r := owned.Run; r.Seq != max(1, uint64(term)*protocol.SeqTerm) || len(r.Answer.Nodes) != term {
			t.Fatalf("owner %d got the number %d and %d nodes", term, r.Seq, len(r.Answer.Nodes))
		}
		done := &protocol.Event{Kind: protocol.KindNodeEnd, Node: &protocol.NodeRun{ID: node, Stage: protocol.StageCompleted}}
		step := run.Step{Run: owned.Run.ID, Number: owned.Run.Seq + 1, Events: []*protocol.Event{done}}
		must(t, errors.Join(s.CommitStep(ctx, node, step), s.CommitStep(ctx, node, step)))

		time.Sleep(time.Microsecond) // a run lapses only after it has started
		expired, err = s.Expire(ctx, 0, protocol.Outcome{Reason: protocol.FinishError})
		must(t, err)
		_, suspending := s.Suspend(ctx, node, owned.Run)
		_, finishing := s.Finish(ctx, node, owned.Run)
		for _, err := range []error{s.CommitStep(ctx, node, step), suspending, finishing} {
			if !errors.Is(err, run.ErrFenced) {
				t.Fatalf("owner %d is not fenced: %v", term, err)
			}
		}
	}
	if len(expired) != 1 || expired[0].Run.Status != protocol.StatusError || len(expired[0].Run.Answer.Nodes) != run.MaxLapses+1 {
		t.Errorf("at last the run is %+v", expired)
	}
}
