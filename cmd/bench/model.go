package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"

	"github.com/tidwall/gjson"
)

const (
	modelName       = "bench"
	completionsPath = "/chat/completions"
	endOfStream     = "[DONE]"

	chunkFormat = `data: {"id":"chatcmpl-0123456789abcdef","object":"chat.completion.chunk","created":1700000000,` +
		`"model":"` + modelName + `","choices":[{"index":0,"delta":%s,"finish_reason":%s}]}` + "\n\n"
)

type completionRequest struct {
	Model    string         `json:"model"`
	Stream   bool           `json:"stream"`
	Messages []modelMessage `json:"messages"`
}

type modelMessage struct {
	Role    string `json:"role,omitempty"`
	Content string `json:"content"`
}

// modelServer streams the generator's answers as OpenAI's chat completions.
type modelServer struct{ tokens *generator }

func (m modelServer) serve(ctx context.Context, listener net.Listener) error {
	routes := http.NewServeMux()
	routes.HandleFunc("POST "+completionsPath, m.complete)
	return serveHTTP(ctx, listener, routes)
}

func (m modelServer) complete(w http.ResponseWriter, r *http.Request) {
	var req completionRequest
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil || len(req.Messages) == 0 {
		http.Error(w, "the body must be JSON with messages", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	response := http.NewResponseController(w)
	err := m.tokens.answer(r.Context(), req.Messages[len(req.Messages)-1].Content, func(token string) error {
		delta, err := json.Marshal(modelMessage{Content: token})
		if err != nil {
			return err
		}
		fmt.Fprintf(w, chunkFormat, delta, "null")
		return response.Flush()
	})
	if err != nil {
		return // a stream without a finish reason is a failure to its reader
	}
	fmt.Fprintf(w, chunkFormat+"data: %s\n\n", "{}", `"stop"`, endOfStream)
}

// modelClient is the reading half of the peer's relay.
type modelClient struct{ url string }

func (m modelClient) answer(ctx context.Context, prompt string, emit func(token string) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	events, err := openEventStream(ctx, m.url+completionsPath, nil,
		completionRequest{Model: modelName, Stream: true, Messages: []modelMessage{{Role: "user", Content: prompt}}})
	if err != nil {
		return err
	}
	for {
		_, data, err := events.read()
		if err != nil || data == endOfStream {
			return err
		}
		if token := gjson.Get(data, "choices.0.delta.content").Str; token != "" {
			if err := emit(token); err != nil {
				return err
			}
		}
	}
}
