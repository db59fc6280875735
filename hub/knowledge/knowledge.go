// Package knowledge keeps knowledge bases: it indexes their documents in the
// background, and searches them by keyword, by vector, or by both.
//
// Each indexing of a document writes its chunks under a new generation, in short
// transactions, and one more then makes that generation live. A generation never
// changes, so a node may keep what it derives from one for as long as it likes.
// Each search asks the store which generations are live.
package knowledge

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/knowledge/chunk"
	"github.com/larkpal/larkpal/hub/model"
	"github.com/larkpal/larkpal/protocol"
)

// Kind is that of knowledge bases.
var Kind = &catalog.Kind{
	Name: "knowledge_base", Prefix: "kb_", Noun: protocol.Phrasef("knowledge base"),
	NotFound: protocol.CodeKnowledgeNotFound, NameTaken: protocol.CodeKnowledgeNameTaken,
}

const (
	// These find what another node has left. A node's own work begins at once.
	claimInterval = 5 * time.Second
	tidyInterval  = 30 * time.Second

	storeTimeout = 10 * time.Second
	tidyTimeout  = time.Hour
)

// Parser returns the text of a file, of which there is some. If the file is at
// fault, the error is a [*protocol.Error].
type Parser func(ctx context.Context, fileType string, file []byte) ([]chunk.Passage, error)

// Config is what a Service is made of. All fields are required.
type Config struct {
	Catalog *catalog.Catalog
	Models  *model.Registry
	Store   Store
	Hub     *hub.Hub
	Parse   Parser
	// Workers is how many documents this node indexes at once. It may be 0.
	Workers int
	// CacheBytes bounds the keyword indexes and vectors that this node keeps.
	CacheBytes int
	Log        *slog.Logger
}

// Service is all of the tenants' knowledge bases. It is safe for concurrent use, and must be closed.
type Service struct {
	Config
	bases catalog.Collection[stored, struct{}]
	cache cache

	work, litter hub.Bell
	seats        chan struct{} // holds a token for each job
	served       string        // the tenant of the last job; only claim uses it
	life         context.Context
	stop         context.CancelFunc
	workers      sync.WaitGroup
}

// New starts a service, which at once takes up documents that are waiting.
func New(cfg Config) *Service {
	s := &Service{
		Config: cfg, bases: catalog.Open[stored, struct{}](cfg.Catalog, Kind),
		cache: cache{store: cfg.Store, budget: cfg.CacheBytes, shelves: map[string]*shelf{}},
		work:  hub.NewBell(), litter: hub.NewBell(), seats: make(chan struct{}, cfg.Workers),
	}
	s.life, s.stop = context.WithCancel(context.Background())
	for _, chore := range []hub.Chore{
		{Do: s.claim, Interval: claimInterval, Bell: s.work, Timeout: storeTimeout, Failure: "cannot take up documents"},
		{Do: s.tidy, Interval: tidyInterval, Bell: s.litter, Timeout: tidyTimeout, Failure: "cannot tidy up chunks"},
	} {
		s.workers.Go(func() { chore.Repeat(s.life, s.Log) })
	}
	return s
}

// Close stops indexing. The documents under way go back in the queue.
func (s *Service) Close() error {
	s.stop()
	s.workers.Wait()
	return nil
}

// tidy deletes what no document needs any more, and gives the database the vectors that it lacks.
func (s *Service) tidy(ctx context.Context) error {
	if err := s.cache.dropUnused(ctx); err != nil {
		return err
	}
	for {
		more, err := s.Store.Sweep(ctx)
		if !more && err == nil && s.Store.Mirrors() {
			more, err = s.Store.Mirror(ctx)
		}
		if !more || err != nil {
			return err
		}
	}
}
