// Package workflowtest writes graphs for tests, and serves a tool whose calls a test can count and hold.
// It shares no types with the server.
package workflowtest

import (
	"encoding/json"
	"strings"
)

// Node is a node as the API takes it.
type Node struct {
	ID     string          `json:"id"`
	Type   string          `json:"type"`
	Config json.RawMessage `json:"config"`
}

// N returns a node. fields is its config without the braces.
func N(id, nodeType, fields string) Node {
	return Node{id, nodeType, json.RawMessage("{" + fields + "}")}
}

// Graph returns a node named start and the given ones. paths are their edges, as in "start>if if:yes>a>end".
func Graph(paths string, nodes ...Node) map[string]any {
	edges := []map[string]string{}
	for path := range strings.FieldsSeq(paths) {
		stops := strings.Split(path, ">")
		for i, next := range stops[1:] {
			source, handle, _ := strings.Cut(stops[i], ":")
			target, _, _ := strings.Cut(next, ":")
			edges = append(edges, map[string]string{"source": source, "target": target, "source_handle": handle})
		}
	}
	return map[string]any{"nodes": append([]Node{N("start", "start", "")}, nodes...), "edges": edges}
}
