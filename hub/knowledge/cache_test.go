package knowledge

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"
)

// versions is a Store of which only Version works.
type versions struct {
	Store
	of map[string]int64
}

func (v versions) Version(_ context.Context, base string) (int64, error) { return v.of[base], nil }

func TestCacheDropsDeletedAndIdleBases(t *testing.T) {
	c := cache{store: versions{of: map[string]int64{"used": 3, "idle": 1}}, shelves: map[string]*shelf{}}
	c.shelf("used")
	c.shelf("deleted")
	c.shelf("idle").used = time.Now().Add(-idleTime - time.Minute)
	if err := c.dropUnused(t.Context()); err != nil {
		t.Fatal(err)
	}
	if kept := slices.Collect(maps.Keys(c.shelves)); !slices.Equal(kept, []string{"used"}) {
		t.Errorf("kept %v", kept)
	}
}
