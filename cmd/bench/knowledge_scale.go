package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/blevesearch/bleve/v2"
	"github.com/blevesearch/bleve/v2/analysis/lang/cjk"
	"github.com/blevesearch/bleve/v2/index/scorch"
)

const (
	// targetChunks is the size from which the targets apply. Below it, HTTP is most of the time.
	targetChunks = 100_000
	// Times those of bleve and of a plain loop.
	maxKeywordTime = 1.0
	maxVectorTime  = 0.5
	// vectorQueries is how many of the queries are also put to the slower searches.
	vectorQueries = 30
)

// yardstick is a corpus, and how the peers did on it.
type yardstick struct {
	corpus
	model        *embedder
	bleve, plain float64            // median milliseconds
	nearest      map[string]float32 // each query's greatest cosine
}

func (s *knowledgeSuite) measureScale(ctx context.Context, progress io.Writer) (err error) {
	for _, size := range s.chunks {
		fmt.Fprintln(progress, "bleve and a plain loop at", size, "chunks")
		y := &yardstick{corpus: newCorpus(max(size, 1)), model: newEmbedder(), nearest: map[string]float32{}}
		if err := errors.Join(y.timeBleve(ctx), y.timePlainLoop()); err != nil {
			return err
		}
		for _, database := range s.servers {
			fmt.Fprintln(progress, size, "chunks on", database)
			if err := withServer(ctx, database, func(server *apiServer) error { return s.measureAt(ctx, server, database, y) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *knowledgeSuite) measureAt(ctx context.Context, server *apiServer, database string, y *yardstick) error {
	model := httptest.NewServer(y.model)
	defer model.Close()
	provider, err := server.postJSON(ctx, "/api/v1/model-providers", map[string]any{"name": "embedder", "type": "custom", "config": map[string]any{"base_url": model.URL}})
	if err != nil {
		return err
	}
	spec := map[string]any{"model_id": "embedder", "type": "embedding", "config": map[string]any{"batch_size": 60}}
	if _, err := server.postJSON(ctx, "/api/v1/model-providers/"+provider.Get("id").Str+"/models", spec); err != nil {
		return err
	}
	base, err := server.newBase(ctx, map[string]any{"name": "scale", "embedding_model": "embedder", "chunk_config": map[string]any{"chunk_overlap": 0}})
	if err != nil {
		return err
	}
	began := time.Now()
	if err := base.fill(ctx, y.documents); err != nil {
		return err
	}
	pgvector, err := server.awaitMirror(ctx, len(y.chunks))
	if err != nil {
		return err
	}
	limits := map[string]float64{"keyword": maxKeywordTime, "vector": maxVectorTime}
	if pgvector {
		database, limits["vector"] = database+" with pgvector", 0
	}
	if len(y.chunks) < targetChunks {
		clear(limits)
	}
	fmt.Fprintf(s.table, "\n%d chunks on %s, indexed at %.0f a second\n", len(y.chunks), database, float64(len(y.chunks))/time.Since(began).Seconds())
	fmt.Fprintln(s.table, "search\tfirst ms\tmedian ms\tnode's heap MB\tnode's RSS MB\tpeer\tits median ms\tagainst it")

	for _, row := range []struct {
		mode, peer string
		peerTime   float64
		queries    []string
	}{{"keyword", "bleve", y.bleve, y.queries}, {"vector", "plain loop", y.plain, y.queries[:vectorQueries]}, {"hybrid", "both", y.bleve + y.plain, y.queries[:vectorQueries]}} {
		first, usual, err := timeEach(row.queries, func(query string) error { return y.check(ctx, base, row.mode, query) })
		if err != nil {
			return err
		}
		var f Footprint
		if err := server.runNode.call("Footprint", none{}, &f); err != nil {
			return err
		}
		fmt.Fprintf(s.table, "%s\t%.0f\t%.2f\t%d\t%d\t%s\t%.2f\t%s\n",
			row.mode, first, usual, f.Heap>>20, f.Resident>>20, row.peer, row.peerTime, s.verdict(usual/row.peerTime, limits[row.mode]))
	}
	return nil
}

// awaitMirror reports whether the database has pgvector, and waits until that has all the vectors.
func (s *apiServer) awaitMirror(ctx context.Context, chunks int) (pgvector bool, err error) {
	if s.driver == "sqlite" {
		return false, nil
	}
	db, err := sql.Open(s.driver, s.dsn)
	if err != nil {
		return false, err
	}
	defer db.Close()
	err = db.QueryRowContext(ctx, `SELECT to_regclass('chunk_vectors') IS NOT NULL`).Scan(&pgvector)
	for mirrored := 0; pgvector && err == nil && mirrored < chunks; {
		err = errors.Join(sleep(ctx, 50*time.Millisecond), db.QueryRowContext(ctx, `SELECT SUM(mirrored) FROM documents`).Scan(&mirrored))
	}
	return pgvector, err
}

// check makes a search, which must find something, and by vector what the plain loop found.
func (y *yardstick) check(ctx context.Context, base remoteBase, mode, query string) error {
	results, err := base.search(ctx, mode, query)
	switch {
	case err != nil:
		return err
	case len(results) == 0:
		return fmt.Errorf("a %s search for %q found nothing", mode, query)
	case mode == "vector" && math.Abs(results[0].Get("score").Num-float64(1+y.nearest[query])/2) > 1e-3:
		return fmt.Errorf("a vector search for %q did not find the nearest chunk", query)
	}
	return nil
}

// timeEach returns the milliseconds of the first search, and the median of a round that follows it.
func timeEach(queries []string, search func(string) error) (first, usual float64, err error) {
	var times []float64
	for _, query := range slices.Concat(queries[:1], queries) {
		began := time.Now()
		if err := search(query); err != nil {
			return 0, 0, err
		}
		times = append(times, time.Since(began).Seconds()*1000)
	}
	return times[0], median(times[1:]), nil
}

func (y *yardstick) timePlainLoop() (err error) {
	vectors := make([]float32, 0, len(y.chunks)*dimensions)
	for _, text := range y.chunks {
		vectors = append(vectors, y.model.vector(text)...)
	}
	_, y.plain, err = timeEach(y.queries[:vectorQueries], func(query string) error {
		wanted, best := y.model.vector(query), float32(-1)
		for vector := range slices.Chunk(vectors, dimensions) {
			best = max(best, plainDot(wanted, vector))
		}
		y.nearest[query] = best
		return nil
	})
	return err
}

// timeBleve gives bleve its best case: in this process, merged into one segment, with no positions and no stored text.
func (y *yardstick) timeBleve(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "larkpal-bleve-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	field, mapping := bleve.NewTextFieldMapping(), bleve.NewIndexMapping()
	field.Analyzer, field.Store, field.IncludeTermVectors, field.IncludeInAll, field.DocValues = cjk.AnalyzerName, false, false, false, false
	mapping.DefaultMapping.AddFieldMappingsAt("text", field)
	mapping.ScoringModel = "bm25"
	index, err := bleve.New(dir, mapping)
	if err != nil {
		return err
	}
	defer index.Close()
	batch := index.NewBatch()
	for i, text := range y.chunks {
		if err = batch.Index(strconv.Itoa(i), map[string]string{"text": text}); err == nil && (batch.Size() == 5000 || i == len(y.chunks)-1) {
			err = index.Batch(batch)
			batch.Reset()
		}
		if err != nil {
			return err
		}
	}
	inner, err := index.Advanced()
	if err != nil {
		return err
	}
	if err := inner.(*scorch.Scorch).ForceMerge(ctx, nil); err != nil {
		return err
	}
	_, y.bleve, err = timeEach(y.queries, func(query string) error {
		match := bleve.NewMatchQuery(query)
		match.SetField("text")
		found, err := index.Search(bleve.NewSearchRequestOptions(match, 5, 0, false))
		if err == nil && len(found.Hits) == 0 {
			err = fmt.Errorf("bleve found nothing for %q", query)
		}
		return err
	})
	return err
}
