//go:build linux

package main

import (
	"errors"
	"io"
	"strings"
	"testing"
)

// The suite checks each page's total, so this also holds what it stores to the schema.
func TestAPISuiteRuns(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	err := bench(t.Context(), strings.Fields("api --servers sqlite --scenarios paging --messages 10000 --rounds 1"), &out, io.Discard)
	if err != nil && !errors.Is(err, errMissed) || !strings.Contains(out.String(), "messages, newest first") {
		t.Fatalf("got %v and %s", err, &out)
	}
}
