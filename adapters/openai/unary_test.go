package openai_test

import (
	"slices"
	"testing"

	"github.com/larkpal/larkpal/adapters/openai"
	"github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/hub/model"
	"github.com/larkpal/larkpal/protocol"
)

func TestVectorsAndScoresKeepTheOrderOfTheTexts(t *testing.T) {
	t.Parallel()
	server := openaitest.NewServer(nil)
	defer server.Close()
	open := func(typ model.Type) *openai.Client {
		client, err := openai.New(openai.Config{BaseURL: server.URL + "/chat/completions", Model: "m", Type: typ})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(client.Close)
		return client
	}
	embedder, reranker, texts := open(model.Embedding), open(model.Rerank), []string{"green hills", "black tea"}

	server.OnLookup(func(openaitest.Lookup) openaitest.Reply {
		if len(server.Lookups()) == 1 {
			return openaitest.Reply{openaitest.Header("Retry-After", "0"), openaitest.Fail(429, "busy")}
		}
		return nil
	})
	vectors, err := embedder.Embed(t.Context(), texts)
	if err != nil || !slices.Equal(vectors[0], openaitest.Vector(texts[0])) || !slices.Equal(vectors[1], openaitest.Vector(texts[1])) {
		t.Errorf("got %v, %v", vectors, err)
	}
	if scores, err := reranker.Rerank(t.Context(), "tea", texts); err != nil || scores[0] >= scores[1] {
		t.Errorf("got %v, %v", scores, err)
	}

	const item = `{"index":0,"embedding":[1],"score":1}`
	for _, items := range []string{"", item, item + "," + item, item + `,{"index":7,"embedding":[1],"score":1}`, item + `,{"index":1}`} {
		server.OnLookup(func(openaitest.Lookup) openaitest.Reply {
			return openaitest.Reply{openaitest.Respond(200, `{"data":[`+items+`]}`)}
		})
		_, notEmbedded := embedder.Embed(t.Context(), texts)
		_, notRanked := reranker.Rerank(t.Context(), "tea", texts)
		if !protocol.HasCode(notEmbedded, protocol.CodeModelResponse) || !protocol.HasCode(notRanked, protocol.CodeModelResponse) {
			t.Errorf("[%s] gave %v and %v", items, notEmbedded, notRanked)
		}
	}
}
