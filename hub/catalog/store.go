package catalog

import (
	"context"
	"errors"
)

// Why a Store refuses a write.
var (
	ErrNameTaken = errors.New("the name is taken")
	ErrNoParent  = errors.New("the parent does not exist")
	// ErrStale says that the resource has changed or gone since it was read.
	ErrStale = errors.New("the resource has changed")
)

// UnmetUse refuses a resource that uses one which does not exist.
type UnmetUse struct{ Use }

func (u UnmetUse) Error() string { return "no " + u.Kind.Name + " " + u.ID }

// Record is a resource as it is stored. Its slices are shared, and never modified.
type Record struct {
	Header
	Kind        string
	Revision    int64
	Spec, State []byte // JSON
	Sealed      []byte // its secrets, encrypted
}

// User is a resource that uses another.
type User struct{ ID, Name string }

// Store keeps resources for all nodes. Each method is atomic.
type Store interface {
	// Resource returns a tenant's resource of one kind, or nil.
	Resource(ctx context.Context, tenant, kind, id string) (*Record, error)

	// Resources lists a tenant's of one kind. An empty parent means any.
	Resources(ctx context.Context, tenant, kind, parent string, q Query) (Page[*Record], error)

	// SaveResource adds a record of revision 0, or replaces the stored one if that
	// still has the record's revision. It sets the record's times and revision.
	SaveResource(ctx context.Context, r *Record, index Index) error

	// DeleteResource removes a resource and its children, unless others use any of
	// them. Then it returns the first few of those.
	DeleteResource(ctx context.Context, id string, maxUsers int) ([]User, error)
}
