package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"

	"github.com/larkpal/larkpal/protocol"
)

// maxAnswer bounds the bytes of an answer that is not streamed. 2,048 long vectors fit.
const maxAnswer = 256 << 20

type object = map[string]any

// Embed returns a vector for each text.
func (c *Client) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	body := object{"model": c.model, "input": texts, "encoding_format": "float"}
	if c.dimensions > 0 {
		body["dimensions"] = c.dimensions
	}
	var vectors [][]float32
	err := c.call(ctx, body, func(data []byte) bool {
		var answer struct {
			Data []struct {
				Index     *int
				Embedding []float32
			}
		}
		if json.Unmarshal(data, &answer) != nil || len(answer.Data) != len(texts) {
			return false
		}
		vectors = make([][]float32, len(texts))
		for i, item := range answer.Data {
			if i = *cmp.Or(item.Index, &i); 0 <= i && i < len(vectors) {
				vectors[i] = item.Embedding
			}
		}
		return !slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 })
	})
	return vectors, err
}

// ranking is one document's score, under either of its names.
type ranking struct {
	Index     int
	Relevance *float64 `json:"relevance_score"`
	Score     *float64
}

// Rerank returns a score for each document, in their order.
func (c *Client) Rerank(ctx context.Context, query string, documents []string) ([]float64, error) {
	if len(documents) == 0 {
		return nil, nil
	}
	body := object{"model": c.model, "query": query, "documents": documents, "top_n": len(documents)}
	if c.endpoint.native {
		body = object{"model": c.model, "input": object{"query": query, "documents": documents}, "parameters": object{"top_n": len(documents)}}
	}
	scores := make([]float64, len(documents))
	err := c.call(ctx, body, func(data []byte) bool {
		var answer struct {
			Results, Data []ranking
			Output        struct{ Results []ranking }
		}
		if json.Unmarshal(data, &answer) != nil && json.Unmarshal(data, &answer.Results) != nil {
			return false
		}
		scored := map[int]bool{}
		for _, r := range slices.Concat(answer.Results, answer.Data, answer.Output.Results) {
			if score := cmp.Or(r.Relevance, r.Score); score != nil && 0 <= r.Index && r.Index < len(scores) {
				scores[r.Index], scored[r.Index] = *score, true
			}
		}
		return len(scored) == len(scores)
	})
	return scores, err
}

// Draw makes one picture, and returns its URL if the provider gives one.
func (c *Client) Draw(ctx context.Context, prompt string) (url string, err error) {
	body := object{"model": c.model, "prompt": prompt}
	if c.endpoint.native {
		body = object{"model": c.model, "input": object{"messages": []object{{"role": "user", "content": []object{{"text": prompt}}}}}}
	}
	err = c.call(ctx, body, func(data []byte) bool {
		var answer struct {
			Data []struct {
				URL    string
				Base64 string `json:"b64_json"`
			}
			Output struct {
				Choices []struct {
					Message struct{ Content []struct{ Image string } }
				}
			}
		}
		if json.Unmarshal(data, &answer) != nil {
			return false
		}
		for _, choice := range answer.Output.Choices {
			for _, part := range choice.Message.Content {
				url = cmp.Or(url, part.Image)
			}
		}
		for _, picture := range answer.Data {
			if url = cmp.Or(url, picture.URL); picture.Base64 != "" {
				return true
			}
		}
		return url != ""
	})
	return url, err
}

// call makes a request whose answer is one JSON value. take reports whether it is what was asked for.
func (c *Client) call(ctx context.Context, body object, take func([]byte) bool) error {
	return c.retrying(ctx, func() *failure {
		return c.attempt(ctx, body, c.stallTimeout, func(answer io.Reader, _ *watchdog) *failure {
			data, f := readWhole(answer)
			switch {
			case f != nil || take(data):
				return f
			case parseComplaint(data).message != "":
				return rejection(http.StatusOK, data)
			default:
				return malformed(protocol.Phrasef("the provider's answer is not what this type of model gives; check the base URL"))
			}
		})
	})
}

func readWhole(answer io.Reader) ([]byte, *failure) {
	data, err := io.ReadAll(io.LimitReader(answer, maxAnswer+1))
	switch {
	case err != nil:
		return nil, cutOff(err)
	case len(data) > maxAnswer:
		return nil, malformed(protocol.Phrasef("the model's answer is longer than 256 MiB"))
	}
	return data, nil
}
