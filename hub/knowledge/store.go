package knowledge

import (
	"context"
	"errors"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/knowledge/chunk"
)

// ErrFenced says that a job's document has been deleted, or given to another job.
var ErrFenced = errors.New("the document is no longer this job's")

// Generation is the chunks that one indexing of a document made.
type Generation struct {
	Document string
	Number   int64
}

// Place names a chunk.
type Place struct {
	Generation
	Ordinal int // from 0
}

// Chunk is a piece of a document.
type Chunk struct {
	Place
	chunk.Passage
	Vector []float32 // of length 1, if there is one
}

// Neighbour is a chunk and the cosine between its vector and another.
type Neighbour struct {
	Place
	Cosine float32
}

// Job is a document that a node has taken up, and the generation that it is to write.
type Job struct {
	Document   *Document
	Generation Generation
	// Attempt counts this job and those before it that were lost with their nodes.
	Attempt int
}

// Totals is what a base holds.
type Totals struct{ Documents, Chunks int }

// Store keeps documents and chunks for all nodes. Each method is atomic and, whatever
// the size of a document, holds its locks briefly. Deleting a base deletes its documents.
type Store interface {
	DocumentStore
	JobStore
	ChunkStore
}

// DocumentStore is the part of a [Store] for documents and their originals.
type DocumentStore interface {
	// BeginUpload adds a document that nobody sees, and that is swept unless it is finished in time.
	BeginUpload(ctx context.Context, id string, within time.Duration) error
	// AddPiece adds to a document's original.
	AddPiece(ctx context.Context, id string, start int, data []byte) error
	// FinishUpload puts the document into its base and queues it. It returns nil if the base has gone.
	FinishUpload(ctx context.Context, d *Document) (*Document, error)

	// Document returns a tenant's document, or nil.
	Document(ctx context.Context, tenant, id string) (*Document, error)
	// Documents lists a tenant's documents. An empty base means any.
	Documents(ctx context.Context, tenant, base string, q catalog.Query) (catalog.Page[*Document], error)
	// Totals counts a base's documents and live chunks.
	Totals(ctx context.Context, base string) (Totals, error)
	// DeleteDocument hides a document at once, and leaves the rest to Sweep.
	DeleteDocument(ctx context.Context, id string) error
	// Sweep removes a batch of what is no longer needed, and reports whether there may be more.
	Sweep(ctx context.Context) (more bool, err error)
}

// JobStore is the part of a [Store] for the queue. Methods that take a Job return [ErrFenced] once it is void.
type JobStore interface {
	// Requeue queues a document again. It returns nil if that is already queued or being indexed.
	Requeue(ctx context.Context, id string) (*Document, error)
	// RequeueBase does so for a base's documents, but not for those last tried with that recipe.
	RequeueBase(ctx context.Context, base, recipe string) error
	// Claim leases a document, or returns nil. It is the one that has waited longest
	// of the next tenant with any, in a circle that begins after the given one.
	Claim(ctx context.Context, after string, lease time.Duration) (*Job, error)
	// Original returns a document's file.
	Original(ctx context.Context, id string) ([]byte, error)
	// Advance renews a job's lease, and notes how far it has got.
	Advance(ctx context.Context, job *Job, stage Stage, progress int, lease time.Duration) error
	// AddChunks writes some of a job's chunks.
	AddChunks(ctx context.Context, job *Job, chunks []Chunk) error
	// Finish ends a job. Unless it failed, its generation replaces the live one.
	Finish(ctx context.Context, job *Job, outcome Outcome) (*Document, error)
	// Yield puts a job's document back in the queue, without counting the attempt.
	Yield(ctx context.Context, job *Job) error
}

// ChunkStore is the part of a [Store] for searching.
type ChunkStore interface {
	// Version returns a number that grows whenever the result of Searchable changes. It is 0 for a base
	// that has been deleted, or has never had a document.
	Version(ctx context.Context, base string) (int64, error)
	// Searchable returns the documents of a base that have a live generation, oldest first.
	Searchable(ctx context.Context, base string) ([]*Document, error)
	// Dimensions returns the length of the vectors that a model has made for a base's completed documents, or 0.
	Dimensions(ctx context.Context, base, model string) (int, error)

	// Passages returns the text of at most n chunks, in order from a place on.
	Passages(ctx context.Context, from Place, n int) ([]chunk.Passage, error)
	// AppendVectors appends the vectors of those chunks, one after the other.
	AppendVectors(ctx context.Context, to []float32, from Place, n int) ([]float32, error)
	// PassagesAt returns the text of those chunks that still exist.
	PassagesAt(ctx context.Context, places []Place) (map[Place]chunk.Passage, error)

	// Mirrors reports whether the database compares vectors itself. Only then may the next two be called.
	Mirrors() bool
	// Mirror prepares a batch of live chunks for Nearest, and reports whether there may be more.
	Mirror(ctx context.Context) (more bool, err error)
	// Nearest returns exactly the n nearest chunks of mirrored generations.
	Nearest(ctx context.Context, among []Generation, vector []float32, n int) ([]Neighbour, error)
}
