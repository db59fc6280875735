package workflow

import (
	"encoding/json"
	"fmt"

	"github.com/larkpal/larkpal/protocol"
)

// Together with what nodes stream, which is about their outputs again, these stay within run.MaxAnswer.
const (
	// maxOutputs bounds the bytes of the outputs of all of an execution's nodes.
	maxOutputs = 6 << 20
	// maxInputsShown is how many bytes of its nodes' inputs an execution's record has in full.
	maxInputsShown = 2 << 20
	// maxBriefInput is the largest value that is shown beyond that.
	maxBriefInput = 256
)

// budget keeps the record of an execution within bounds.
type budget struct{ shown, produced int }

func (b *budget) restore(n *protocol.NodeRun) {
	b.shown, b.produced = b.shown+len(n.Inputs), b.produced+len(n.Outputs)
}

// inputs returns a node's inputs for the record. They are only there to be read, so they give way rather than fail.
func (b *budget) inputs(values map[string]any) json.RawMessage {
	shown := make(map[string]any, len(values))
	for name, value := range values {
		size, err := measure(value, max(maxInputsShown-b.shown, maxBriefInput))
		if b.shown += size; err != nil {
			value, b.shown = fmt.Sprintf("[not kept: more than %d bytes]", maxBriefInput), b.shown-size
		}
		shown[name] = value
	}
	return protocol.Marshal(shown)
}

func (b *budget) outputs(values map[string]any) (json.RawMessage, error) {
	for _, value := range values {
		if _, err := measure(value, MaxValue); err != nil {
			return nil, err
		}
	}
	data := protocol.Marshal(values)
	if b.produced += len(data); b.produced > maxOutputs {
		return nil, protocol.Errorf(protocol.CodeWorkflowNode, "the outputs of an execution's nodes can be at most %d bytes in all", maxOutputs)
	}
	return data, nil
}
