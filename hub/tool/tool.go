// Package tool describes the functions that a model may call, and where they come from.
package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
	"time"
)

// Tool is a function that a model may call.
type Tool struct {
	// Name is unique in its Source, and [LegalName] leaves it as it is.
	Name string
	// OriginalName is what the tool is called at its origin, which Name may have had to depart from.
	OriginalName string
	Description  string
	// Parameters is the JSON Schema of the arguments.
	Parameters json.RawMessage

	// NeedsApproval says that a person must allow each call. The caller sees to that.
	NeedsApproval bool
	// Timeout, if set, is how long a call may take, in place of the caller's usual limit.
	Timeout time.Duration
	// Repeatable says that a second call with the same arguments does no harm.
	Repeatable bool

	Call Func
}

// Func runs a tool with a JSON object that has not been checked against its
// Parameters. It may be called concurrently, and must return soon after ctx ends.
// The model and the user both see the output, or the error's text. See also [Progress].
type Func = func(ctx context.Context, arguments json.RawMessage) (output string, err error)

// Source offers tools. It is safe for concurrent use.
type Source interface {
	// Tools is called at the start of each run, which waits for it.
	// The caller does not modify the result.
	Tools(ctx context.Context) ([]Tool, error)
}

// List is a Source whose tools never change.
type List []Tool

// Tools returns the list.
func (l List) Tools(context.Context) ([]Tool, error) { return l, nil }

// MaxOffered is the most tools that OpenAI and DeepSeek take. One more would fail the request.
const MaxOffered = 128

const maxName = 64

var illegal = regexp.MustCompile(`[^a-zA-Z0-9_-]+`)

// LegalName returns a name that model providers accept: 1 to 64 ASCII letters,
// digits, "_" and "-". A name that has to change gains a checksum of the original,
// which keeps it apart from similar names and the same from one run to the next.
func LegalName(name string) string {
	if name != "" && len(name) <= maxName && !illegal.MatchString(name) {
		return name
	}
	stem := strings.Trim(illegal.ReplaceAllString(name, "_"), "_")
	if stem == "" {
		stem = "tool"
	}
	return Qualified(stem, name)
}

// Qualified returns a legal name with a checksum of origin added, which is still legal.
func Qualified(name, origin string) string {
	suffix := fmt.Sprintf("_%08x", crc32.ChecksumIEEE([]byte(origin)))
	return name[:min(len(name), maxName-len(suffix))] + suffix
}
