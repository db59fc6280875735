package knowledge

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/larkpal/larkpal/hub/knowledge/keyword"
)

const (
	// pageSize is how many chunks one query reads.
	pageSize = 500
	idleTime = 6 * time.Hour
	// segmentSize estimates the bytes of a segment and its Document, but for the metadata.
	segmentSize = 1024
)

// errMoved says that chunks were swept while they were being read, so that the reader must start again.
var errMoved = errors.New("a document was reindexed or deleted during the search")

// view is a base at one version. It is never modified once a search can see it.
type view struct {
	base     string
	version  int64
	segments []segment // oldest first
	has      needs
	keywords *keyword.Index
}

// segment is a document's live generation, and what this node has loaded of it.
type segment struct {
	*Document
	span    keyword.Span
	vectors []float32 // nil unless they fit the budget
}

// needs is what a search wants in memory.
type needs struct{ keywords, vectors bool }

func (v *view) serves(version int64, n needs) bool {
	return v != nil && v.version >= version && (v.has.keywords || !n.keywords) && (v.has.vectors || !n.vectors)
}

func (v *view) byGeneration() map[Generation]segment {
	segments := make(map[Generation]segment, len(v.segments))
	for _, seg := range v.segments {
		segments[seg.generation()] = seg
	}
	return segments
}

func (v *view) size() int {
	size := v.keywords.Size()
	for _, seg := range v.segments {
		size += segmentSize + 4*len(seg.vectors)
	}
	return size
}

// cache keeps the views of the bases that were searched last. The very last stays even if it is over the budget.
type cache struct {
	store  Store
	budget int

	mu      sync.Mutex
	shelves map[string]*shelf
}

// shelf is a base's place in the cache.
type shelf struct {
	// loading is held while view is read or replaced, so that searches wait for one load.
	loading chan struct{}
	view    *view

	// These are under the cache's mutex.
	size int
	used time.Time
}

// view returns a view that includes every change that was committed before the call.
func (s *Service) view(ctx context.Context, base string, n needs) (*view, error) {
	version, err := s.Store.Version(ctx, base)
	if err != nil {
		return nil, err
	}
	sh := s.cache.shelf(base)
	select {
	case sh.loading <- struct{}{}:
		defer func() { <-sh.loading }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if sh.view.serves(version, n) {
		return sh.view, nil
	}
	// Not under ctx, or impatient clients could keep a large base from ever being loaded.
	next, err := s.cache.load(s.life, sh.view, &view{base: base, version: version}, n)
	if err != nil {
		return nil, err
	}
	sh.view = next
	s.cache.resize(sh, next.size())
	return next, nil
}

// load fills a view in, taking from an older one, if any, the generations that are still live.
func (c *cache) load(ctx context.Context, old, v *view, n needs) (*view, error) {
	if old == nil {
		old = &view{version: -1, keywords: keyword.New()}
	}
	if old.version >= v.version {
		*v = *old
		v.segments = slices.Clone(old.segments)
	} else if err := c.list(ctx, old, v); err != nil {
		return nil, err
	}
	v.has = needs{v.has.keywords || n.keywords, v.has.vectors || n.vectors}
	if n.keywords {
		if err := c.loadKeywords(ctx, v); err != nil {
			return nil, err
		}
	}
	return v, c.fitVectors(ctx, v, n.vectors)
}

func (c *cache) list(ctx context.Context, old, v *view) error {
	documents, err := c.store.Searchable(ctx, v.base)
	if err != nil {
		return err
	}
	kept, indexed := old.byGeneration(), 0
	v.keywords, v.segments = old.keywords, make([]segment, len(documents))
	for i, d := range documents {
		was := kept[d.generation()]
		v.segments[i], indexed = segment{d, was.span, was.vectors}, indexed+was.span.Len()
	}
	if v.keywords.Len() > 2*indexed { // most of it is of no more use
		v.keywords = keyword.New()
		for i := range v.segments {
			v.segments[i].span = keyword.Span{}
		}
	}
	return nil
}

func (c *cache) loadKeywords(ctx context.Context, v *view) error {
	for i := range v.segments {
		for seg := &v.segments[i]; seg.span.Len() < seg.Chunks; {
			passages, err := c.store.Passages(ctx, Place{seg.generation(), seg.span.Len()}, pageSize)
			if err != nil {
				return err
			}
			if len(passages) != min(pageSize, seg.Chunks-seg.span.Len()) {
				return errMoved
			}
			for _, p := range passages {
				v.keywords.Add(&seg.span, searchable(p))
			}
		}
	}
	return nil
}

// fitVectors leaves the segments as many vectors as the budget has room for. The rest are read for each search.
func (c *cache) fitVectors(ctx context.Context, v *view, load bool) error {
	if c.store.Mirrors() {
		return nil
	}
	room := c.budget - v.keywords.Size() - segmentSize*len(v.segments)
	for i := range v.segments {
		seg := &v.segments[i]
		numbers := seg.Chunks * seg.Dimensions
		if 4*numbers > room {
			seg.vectors = nil
			continue
		}
		if room -= 4 * numbers; load && numbers > 0 && seg.vectors == nil {
			seg.vectors = make([]float32, 0, numbers)
			if err := eachVectorPage(ctx, c.store, seg.Document, func(_ int, page []float32) { seg.vectors = append(seg.vectors, page...) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *cache) shelf(base string) *shelf {
	c.mu.Lock()
	defer c.mu.Unlock()
	sh := c.shelves[base]
	if sh == nil {
		sh = &shelf{loading: make(chan struct{}, 1)}
		c.shelves[base] = sh
	}
	sh.used = time.Now()
	return sh
}

// resize notes what a shelf holds, and makes room for it by dropping those that were used longest ago.
func (c *cache) resize(grown *shelf, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	grown.size = size
	for _, base := range slices.SortedFunc(maps.Keys(c.shelves), func(a, b string) int { return c.shelves[b].used.Compare(c.shelves[a].used) }) {
		if sh := c.shelves[base]; sh != grown {
			if size += sh.size; size > c.budget && sh.size > 0 {
				delete(c.shelves, base)
			}
		}
	}
}

func (c *cache) drop(base string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.shelves, base)
}

// dropUnused drops the bases that are idle, and those that another node has deleted.
func (c *cache) dropUnused(ctx context.Context) error {
	c.mu.Lock()
	maps.DeleteFunc(c.shelves, func(_ string, sh *shelf) bool { return time.Since(sh.used) > idleTime })
	bases := slices.Collect(maps.Keys(c.shelves))
	c.mu.Unlock()
	for _, base := range bases {
		version, err := c.store.Version(ctx, base)
		if err != nil {
			return err
		}
		if version == 0 {
			c.drop(base)
		}
	}
	return nil
}
