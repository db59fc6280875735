package knowledge

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/larkpal/larkpal/hub/knowledge/chunk"
	"github.com/larkpal/larkpal/protocol"
)

const (
	lease         = 15 * time.Second
	renewInterval = time.Second
	// maxAttempts keeps a document that brings its node down from doing so for ever.
	maxAttempts = 3

	// batchSize is how many chunks one transaction writes. Providers' usual batches divide it.
	batchSize = 60
	// maxChunks bounds a base, and with it the memory of its index.
	maxChunks = 1_000_000
	// parsed is the progress at which indexing begins.
	parsed = 10
)

// claim starts jobs while there are documents and free seats. Tenants take turns.
func (s *Service) claim(ctx context.Context) error {
	for len(s.seats) < cap(s.seats) {
		claimed, err := s.Store.Claim(ctx, s.served, lease)
		if claimed == nil {
			return err
		}
		s.served = claimed.Document.Uploader.Tenant
		s.seats <- struct{}{}
		s.workers.Go(func() {
			(&job{Job: claimed, service: s}).run()
			<-s.seats
			s.work.Wake()
			s.litter.Wake()
		})
	}
	return nil
}

// job is the indexing of one document on this node.
type job struct {
	*Job
	service  *Service
	progress atomic.Int32
}

func (j *job) run() {
	s := j.service
	s.announce(j.Document)
	ctx, abort := context.WithCancel(s.life)
	var renewer sync.WaitGroup
	renewer.Go(func() {
		j.renew(ctx)
		abort()
	})
	outcome, err := j.index(ctx)
	interrupted := err != nil && ctx.Err() != nil
	abort()
	renewer.Wait()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	switch {
	case interrupted:
		err = s.Store.Yield(ctx, j.Job)
	case err == nil:
		err = j.finish(ctx, outcome)
	case isFinal(err):
		outcome.Error = protocol.Public(err)
		err = j.finish(ctx, outcome)
	}
	// After any other failure the lease runs out, and some node tries again.
	if err != nil && !errors.Is(err, ErrFenced) && !protocol.HasCode(err, protocol.CodeKnowledgeNotFound) {
		s.Log.WarnContext(ctx, "cannot index a document", "document", j.Document.ID, "error", err)
	}
}

// isFinal reports whether a failure is the document's or its model's, and not this node's.
func isFinal(err error) bool {
	return slices.Contains([]protocol.Code{protocol.CodeDocumentUnreadable, protocol.CodeDocumentTooLarge, protocol.CodeEmbeddingFailed}, protocol.Public(err).Code)
}

// renew keeps the lease and reports progress, until ctx ends or the job is void.
func (j *job) renew(ctx context.Context) {
	d := *j.Document
	for ticks := time.Tick(renewInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		before := d.Progress
		if d.Progress = int(j.progress.Load()); d.Progress >= parsed {
			d.Stage = Indexing
		}
		if errors.Is(j.service.Store.Advance(ctx, j.Job, d.Stage, d.Progress, lease), ErrFenced) {
			return
		}
		if d.Progress != before {
			j.service.announce(&d)
		}
	}
}

func (j *job) finish(ctx context.Context, outcome Outcome) error {
	s := j.service
	d, err := s.Store.Finish(ctx, j.Job, outcome)
	if err != nil {
		return err
	}
	s.announce(d)
	// A change to the base passes over the documents that are being indexed.
	if now, err := s.recipe(ctx, d.Uploader.Tenant, d.Base); err != nil || now.String() == outcome.Recipe {
		return err
	}
	_, err = s.Store.Requeue(ctx, d.ID)
	return err
}

// index writes the job's generation. The outcome has its Recipe also after a final failure.
func (j *job) index(ctx context.Context) (outcome Outcome, err error) {
	s, d := j.service, j.Document
	r, err := s.recipe(ctx, d.Uploader.Tenant, d.Base)
	if err != nil {
		return outcome, err
	}
	if outcome.Recipe = r.String(); j.Attempt > maxAttempts {
		return outcome, protocol.Errorf(protocol.CodeDocumentUnreadable, "indexing broke off %d times: see the server's log, and reindex the document to try again", maxAttempts)
	}
	file, err := s.Store.Original(ctx, d.ID)
	if err != nil {
		return outcome, err
	}
	passages, err := s.Parse(ctx, d.FileType, file)
	if err != nil {
		return outcome, err
	}
	j.progress.Store(parsed)
	outcome.Contents, err = j.write(ctx, r, passages)
	return outcome, err
}

func (j *job) write(ctx context.Context, r recipe, passages []chunk.Passage) (c Contents, err error) {
	s, d := j.service, j.Document
	held, err := s.Store.Totals(ctx, d.Base)
	if err != nil {
		return c, err
	}
	var chunks []Chunk
	for p := range chunk.Split(passages, r.size, r.overlap) {
		if held.Chunks-d.Chunks+len(chunks) >= maxChunks {
			return c, protocol.Errorf(protocol.CodeDocumentTooLarge, "a knowledge base can hold at most %d chunks: raise its chunk_size, or use another", maxChunks)
		}
		chunks = append(chunks, Chunk{Place: Place{j.Generation, len(chunks)}, Passage: p})
	}
	c = Contents{Chunks: len(chunks), Pages: passages[len(passages)-1].Page, Model: r.model}
	c.Textless = textless(passages, c.Pages)
	if r.model != "" {
		if c.Dimensions, err = s.Store.Dimensions(ctx, d.Base, r.model); err != nil {
			return c, err
		}
	}
	for batch := range slices.Chunk(chunks, batchSize) {
		if r.model != "" {
			if batch, err = j.embedded(ctx, batch, &c); err != nil {
				return c, err
			}
		}
		if err := s.Store.AddChunks(ctx, j.Job, batch); err != nil {
			return c, err
		}
		j.progress.Store(int32(parsed + (99-parsed)*(batch[0].Ordinal+len(batch))/len(chunks)))
	}
	return c, nil
}

// textless returns the pages without a letter. A scanned page may well have its number as text.
func textless(passages []chunk.Passage, pages int) (found []int) {
	written := map[int]bool{}
	for _, p := range passages {
		written[p.Page] = written[p.Page] || strings.ContainsFunc(p.Text, unicode.IsLetter)
	}
	for page := 1; page <= pages; page++ {
		if !written[page] {
			found = append(found, page)
		}
	}
	return found
}

// embedded returns a copy of a batch with its vectors, whose length it sets in c, or checks against it.
func (j *job) embedded(ctx context.Context, batch []Chunk, c *Contents) ([]Chunk, error) {
	texts := make([]string, len(batch))
	for i := range batch {
		texts[i] = searchable(batch[i].Passage)
	}
	vectors, err := j.service.embed(ctx, j.Document.Uploader.Tenant, c.Model, texts)
	if err != nil {
		return nil, err
	}
	if c.Dimensions != 0 && c.Dimensions != len(vectors[0]) {
		return nil, otherDimensions(len(vectors[0]), c.Dimensions)
	}
	c.Dimensions, batch = len(vectors[0]), slices.Clone(batch)
	for i := range batch {
		batch[i].Vector = vectors[i]
	}
	return batch, nil
}

// searchable returns the text by which a chunk is found, which includes its heading.
func searchable(p chunk.Passage) string {
	if p.Section == "" || strings.Contains(p.Text, p.Section) {
		return p.Text
	}
	return p.Section + "\n\n" + p.Text
}
