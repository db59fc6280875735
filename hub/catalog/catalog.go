// Package catalog keeps what a tenant's admins set up: agents, models, tools and the like.
//
// It does once what all of them need: ids, names that are unique however many
// nodes write at once, updates that lose no other update, secrets that are
// encrypted at rest, lists, and the rule that nothing in use is deleted.
package catalog

import (
	"crypto/cipher"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// Kind is a sort of resource.
type Kind struct {
	Name   string // stored, so never changed
	Prefix string // of its ids
	Noun   protocol.Phrase

	NotFound, NameTaken protocol.Code
}

// Scope is where a request looks, and with what rights.
type Scope struct {
	Tenant string
	// Parent is the resource that this one belongs to. If it is empty, any will do.
	Parent string
	// Admin may see drafts and change things. Operator may also start processes on the host.
	Admin, Operator bool
}

// Spec is the part of a resource that an admin writes. It is stored as JSON.
type Spec interface {
	Index() Index
}

// Index is what the catalog must know about a Spec.
type Index struct {
	// Name is unique among a tenant's resources of one kind and parent.
	Name string
	// NameField is the field that Name comes from, unless that is "name".
	NameField         string
	DisplayName, Type string
	Uses              []Use
}

// Use is a reference to another of the tenant's resources, which must exist and then cannot be deleted.
type Use struct {
	Kind *Kind
	ID   string
	// Missing is the error if there is no such resource. If it is nil, that is the kind's own.
	Missing *protocol.Error
}

// Header is what all resources have.
type Header struct {
	ID, Tenant string
	Parent     string // deleting it deletes this resource too
	Status     string

	CreatedAt, UpdatedAt time.Time
}

// Entry is a resource: its Spec, and the State that the server keeps beside it as JSON.
// Secrets in the Spec read [Masked]; see [Collection.Reveal].
type Entry[T Spec, S any] struct {
	Header
	Spec  T
	State S

	sealed []byte
}

// Missing returns the error for an id that the caller has no resource of this kind under.
func (k *Kind) Missing() *protocol.Error { return protocol.Errorf(k.NotFound, "no such %v", k.Noun) }

// Catalog is what all collections share.
type Catalog struct {
	store Store
	aead  cipher.AEAD
}

// New returns a catalog that encrypts secrets with aead, which must make its own nonces.
func New(store Store, aead cipher.AEAD) *Catalog { return &Catalog{store, aead} }
