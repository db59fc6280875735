package v1_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/larkpal/larkpal/http/chattest"
	wt "github.com/larkpal/larkpal/http/workflowtest"
)

// workflowsVertex is a node of a random graph. It has edges only from earlier ones.
type workflowsVertex struct {
	id, kind string
	from     []workflowsArc
	reads    []int // some upstream vertices
	limits   []int // of a condition: branch i is taken if input.x is below limits[i]
}

type workflowsArc struct {
	source int
	handle string
}

func workflowsRandom(r *rand.Rand) []workflowsVertex {
	vertices, upstream := []workflowsVertex{{id: "start", kind: "start"}}, [][]int{nil}
	for i, size := 1, 3+r.IntN(28); i < size; i++ {
		v := workflowsVertex{id: fmt.Sprint("n", i), kind: []string{"llm", "llm", "tool", "condition", "condition", "end"}[r.IntN(6)]}
		if i == size-1 {
			v.kind = "end"
		}
		var above []int
		for want := 1 + r.IntN(3); len(v.from) < want; {
			arc := workflowsArc{source: i - 1 - r.IntN(1+r.IntN(i))}
			source := vertices[arc.source]
			if source.kind == "end" {
				continue
			}
			if source.kind == "condition" {
				arc.handle = fmt.Sprint("b", r.IntN(len(source.limits)))
			}
			v.from, above = append(v.from, arc), append(append(above, arc.source), upstream[arc.source]...)
		}
		above = slices.Compact(slices.Sorted(slices.Values(above)))
		v.reads, v.limits = []int{above[r.IntN(len(above))], above[r.IntN(len(above))]}, []int{r.IntN(10), r.IntN(14), r.IntN(20)}[:1+r.IntN(3)]
		vertices, upstream = append(vertices, v), append(upstream, above)
	}
	return vertices
}

// workflowsSequentially is the reference: one pass, in the order in which the graph was made.
func workflowsSequentially(vertices []workflowsVertex, x int) (stages map[string]string, outputs map[string]any) {
	stages, outputs = map[string]string{}, map[string]any{}
	texts, handles := make([]string, len(vertices)), make([]string, len(vertices))
	for i, v := range vertices {
		texts[i], stages[v.id] = "-", "skipped"
		if i > 0 && !slices.ContainsFunc(v.from, func(a workflowsArc) bool {
			return stages[vertices[a.source].id] == "completed" && handles[a.source] == a.handle
		}) {
			continue
		}
		switch stages[v.id] = "completed"; v.kind {
		case "start":
			texts[i] = fmt.Sprint(x)
		case "tool":
			texts[i] = v.id
		case "llm":
			texts[i] = v.id + "(" + texts[v.reads[0]] + ")"
		case "condition":
			if first := slices.IndexFunc(v.limits, func(limit int) bool { return x < limit }); first >= 0 {
				handles[i] = fmt.Sprint("b", first)
				texts[i] = handles[i]
			}
		case "end":
			outputs[v.id] = texts[v.reads[0]] + "+" + texts[v.reads[1]]
		}
	}
	return stages, outputs
}

func (r workflowsRig) render(random *rand.Rand, vertices []workflowsVertex) string {
	text := func(i int) string {
		return fmt.Sprintf(`{{%s.result%s ?? "-"}}`, vertices[i].id, map[string]string{"start": ".x", "tool": ".name"}[vertices[i].kind])
	}
	var nodes []wt.Node
	var paths []string
	for _, v := range vertices[1:] {
		for _, arc := range v.from {
			paths = append(paths, vertices[arc.source].id+":"+arc.handle+">"+v.id)
		}
		switch v.kind {
		case "tool":
			nodes = append(nodes, wt.Call(v.id, r.tool))
		case "llm":
			nodes = append(nodes, r.llm(v.id, v.id+"("+text(v.reads[0])+")"))
		case "end":
			nodes = append(nodes, wt.N(v.id, "end", fmt.Sprintf(`"outputs":{%q:%q}`, v.id, text(v.reads[0])+"+"+text(v.reads[1]))))
		case "condition":
			var conditions []chattest.Object
			for i, limit := range v.limits {
				conditions = append(conditions, chattest.Object{"expression": fmt.Sprint("input.x < ", limit), "output": fmt.Sprint("b", i)})
			}
			encoded, _ := json.Marshal(conditions)
			nodes = append(nodes, wt.N(v.id, "condition", `"conditions":`+string(encoded)))
		}
	}
	random.Shuffle(len(nodes)-1, func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	random.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	return r.publish(strings.Join(paths, " "), nodes...)
}

func TestRandomWorkflowsMatchASequentialReference(t *testing.T) {
	_, r := workflowsAlone(t)
	calls := map[string]int{}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 8))
		vertices := workflowsRandom(random)
		path := r.render(random, vertices)
		for _, x := range []int{random.IntN(5), random.IntN(15)} {
			events := r.Stream(path+"/execute?stream=true", chattest.Object{"inputs": chattest.Object{"x": x}}).Through("execution_end")
			stages := map[string]string{}
			for _, e := range events {
				id := e.Text("node_id")
				if e.Type != "node_start" && e.Type != "node_end" {
					continue
				}
				v := vertices[slices.IndexFunc(vertices, func(v workflowsVertex) bool { return v.id == id })]
				if stages[id] != "" || slices.ContainsFunc(v.from, func(a workflowsArc) bool { return stages[vertices[a.source].id] == "" }) {
					t.Fatalf("seed %d: %s of %s came out of turn in %s", seed, e.Type, id, workflowsStory(events))
				}
				stages[id] = e.Text("status")
			}
			wantStages, wantOutputs := workflowsSequentially(vertices, x)
			end := events[len(events)-1]
			if !maps.Equal(stages, wantStages) || !maps.Equal(end.Data["outputs"].(chattest.Object), wantOutputs) || end.Text("status") != "completed" {
				t.Fatalf("seed %d, x %d: got %v and %v, want %v and %v", seed, x, stages, end.Data, wantStages, wantOutputs)
			}
			for _, v := range vertices {
				if v.kind == "tool" && stages[v.id] == "completed" {
					calls[v.id]++
				}
				if got := r.site.Calls(v.id); got != calls[v.id] {
					t.Fatalf("seed %d: %s has been called %d times, want %d", seed, v.id, got, calls[v.id])
				}
			}
		}
	}
}
