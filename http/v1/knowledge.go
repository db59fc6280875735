package v1

import (
	"context"
	"maps"
	"net/http"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/knowledge"
	"github.com/larkpal/larkpal/hub/locale"
	"github.com/larkpal/larkpal/protocol"
)

const basePath = "/knowledge-bases/{kb_id}"

type knowledgeBaseView struct {
	Header
	knowledge.Spec
	Documents  int              `json:"document_count"`
	ChunkCount int              `json:"chunk_count"`
	Modes      []knowledge.Mode `json:"search_types" nullable:"false" doc:"Only keyword, unless the embedding model exists."`
}

type retrievalView struct {
	Results     []retrievedView `json:"results" nullable:"false"`
	Total       int             `json:"total"`
	Mode        knowledge.Mode  `json:"search_type"`
	Notice      *string         `json:"notice" doc:"What the search had to do without, if anything."`
	EmbeddingMS int64           `json:"query_embedding_ms"`
	SearchMS    int64           `json:"search_ms"`
}

type retrievedView struct {
	Chunk    string         `json:"chunk_id"`
	Document string         `json:"document_id"`
	Filename string         `json:"document_name"`
	Content  string         `json:"content"`
	Score    float64        `json:"score"`
	Metadata map[string]any `json:"metadata" doc:"The document's, with the chunk's page and section, which may be null."`
}

// AddKnowledge adds the routes of knowledge bases and their documents.
func (a *API) AddKnowledge(bases *knowledge.Service) {
	missing := []protocol.Code{protocol.CodeKnowledgeNotFound}
	resource[knowledge.Spec, *knowledge.Base, knowledgeBaseView]{
		Path: basePath, Name: "KnowledgeBase", Noun: "knowledge base", Service: bases,
		Codes: append(missing, protocol.CodeKnowledgeNameTaken, protocol.CodeModelNotFound),
		Listing: listRules{
			Exact: []string{catalog.ByStatus}, Text: []string{catalog.ByName}, Times: catalogTimes,
			Sorts: []string{catalog.ByCreation, catalog.ByUpdate, catalog.ByName},
		},
		View: func(_ context.Context, _ *request, b *knowledge.Base) (knowledgeBaseView, error) {
			return newKnowledgeBaseView(b, nil)
		},
	}.Add(a)

	handle(a, operation{
		Method: http.MethodPost, Path: basePath + "/actions/reindex", ID: "reindexKnowledgeBase", Summary: "Index all of a knowledge base's documents again",
		Status: http.StatusAccepted, Codes: missing,
	}, func(ctx context.Context, r *request, _ none) (knowledgeBaseView, error) {
		return newKnowledgeBaseView(bases.ReindexBase(ctx, r.Scope(), r.Var("kb_id")))
	})
	handle(a, operation{
		Method: http.MethodPost, Path: basePath + "/retrieve", Alias: basePath + "/actions/retrieve", ID: "retrieve", Summary: "Search a knowledge base",
		Codes: append(missing, protocol.CodeDocumentBusy, protocol.CodeEmbeddingFailed),
	}, func(ctx context.Context, r *request, q knowledge.Query) (retrievalView, error) {
		results, err := bases.Search(ctx, r.Caller.TenantKey, r.Var("kb_id"), q)
		return newRetrievalView(results, locale.Preferred(r.Header.Get("Accept-Language"))), err
	})
	a.addDocuments(bases)
}

func newKnowledgeBaseView(b *knowledge.Base, err error) (knowledgeBaseView, error) {
	if err != nil {
		return knowledgeBaseView{}, err
	}
	modes := []knowledge.Mode{knowledge.Keyword}
	if b.Embeds {
		modes = append(modes, knowledge.Vector, knowledge.Hybrid)
	}
	return knowledgeBaseView{newHeader(b.Header), b.Spec, b.Documents, b.Totals.Chunks, modes}, nil
}

func newRetrievalView(results knowledge.Results, language locale.Language) retrievalView {
	view := retrievalView{
		Results: make([]retrievedView, len(results.Found)), Total: len(results.Found), Mode: results.Mode,
		EmbeddingMS: results.Embedding.Round(time.Millisecond).Milliseconds(), SearchMS: results.Searching.Round(time.Millisecond).Milliseconds(),
	}
	if results.Notice != nil {
		view.Notice = new(language.Explain(results.Notice))
	}
	for i, r := range results.Found {
		metadata := map[string]any{"page": nil, "section": nil}
		maps.Copy(metadata, r.Document.Metadata)
		if r.Page > 0 {
			metadata["page"] = r.Page
		}
		if r.Section != "" {
			metadata["section"] = r.Section
		}
		view.Results[i] = retrievedView{r.ID, r.Document.ID, r.Document.Filename, r.Text, r.Score, metadata}
	}
	return view
}
