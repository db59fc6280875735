package gateway

import (
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// promptOptions is the options object of every route that takes a prompt.
type promptOptions struct {
	MaxTurns     int     `json:"maxTurns,omitempty"`
	Model        string  `json:"model,omitempty"`
	MaxBudgetUSD float64 `json:"maxBudgetUsd,omitempty"`
	Scenario     string  `json:"scenario,omitempty"`
}

func (o promptOptions) options() protocol.Options {
	return protocol.Options{MaxTurns: o.MaxTurns, Model: o.Model, MaxBudgetUSD: o.MaxBudgetUSD, Scenario: o.Scenario}
}

// files are the attachments of a prompt.
type files []struct {
	Name string `json:"name"`
	Data []byte `json:"contentBase64"`
}

func (given files) files() []run.File {
	converted := make([]run.File, len(given))
	for i, f := range given {
		converted[i] = run.File(f)
	}
	return converted
}
