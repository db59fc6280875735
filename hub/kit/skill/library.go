package skill

import (
	"context"
	"maps"
	"slices"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const maxSkills = 200

// Record is a skill as it is stored.
type Record struct {
	Info
	Archive []byte
}

// Store keeps skills for all nodes.
type Store interface {
	// Skills describes them all, in order of name.
	Skills(ctx context.Context) ([]Info, error)
	// Skill returns one, or nil.
	Skill(ctx context.Context, name string) (*Record, error)
	// SaveSkill stores a skill in place of the given version, or as a new one if
	// that is "". It returns nil, and changes nothing, if it finds anything else.
	SaveSkill(ctx context.Context, skill Record, replaces string) (*Info, error)
	// DeleteSkill reports whether there was one to delete.
	DeleteSkill(ctx context.Context, name string) (bool, error)
}

var errNotFound = protocol.Errorf(protocol.CodeNotFound, "no such skill")

// Library manages the stored skills, and puts them on this node's disk for runs.
type Library struct {
	store   Store
	shelf   *shelf
	bundled map[string]*Skill
}

// NewLibrary returns a library that unpacks into dir, an absolute path. Runs also
// get the bundled skills, but for those whose name a stored one has.
func NewLibrary(store Store, dir string, bundled map[string]*Skill) *Library {
	return &Library{store: store, shelf: &shelf{dir: dir}, bundled: bundled}
}

// List describes the stored skills.
func (l *Library) List(ctx context.Context) ([]Info, error) { return l.store.Skills(ctx) }

// Get returns a stored skill.
func (l *Library) Get(ctx context.Context, name string) (*Skill, error) {
	if !validName.MatchString(name) {
		return nil, errNotFound
	}
	record, err := l.store.Skill(ctx, name)
	if err != nil {
		return nil, err
	}
	if record == nil {
		return nil, errNotFound
	}
	s, err := FromZip(record.Archive)
	if err != nil {
		return nil, err
	}
	s.Info = record.Info
	return s, nil
}

// Add stores a skill, and reports whether it is new. One that has its name is a conflict, unless overwrite is set.
func (l *Library) Add(ctx context.Context, s *Skill, overwrite bool) (info *Info, isNew bool, err error) {
	stored, err := l.store.Skills(ctx)
	if err != nil {
		return nil, false, err
	}
	var replaces string
	switch i := slices.IndexFunc(stored, func(other Info) bool { return other.Name == s.Name }); {
	case i < 0 && len(stored) >= maxSkills:
		return nil, false, invalid("there can be at most %d skills", maxSkills)
	case i >= 0 && !overwrite:
		return nil, false, protocol.Errorf(protocol.CodeConflict, "there is already a skill named %q", s.Name).At("name", s.Name)
	case i >= 0:
		replaces = stored[i].Version
	}
	info, err = l.save(ctx, s, replaces)
	return info, replaces == "", err
}

// Update changes a stored skill, which keeps its name.
func (l *Library) Update(ctx context.Context, name string, change Draft) (*Info, error) {
	old, err := l.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	s, err := change.over(old)
	if err != nil {
		return nil, err
	}
	if s.Name != name {
		return nil, invalid("%q cannot be renamed to %q: create the one and delete the other", name, s.Name)
	}
	return l.save(ctx, s, old.Version)
}

func (l *Library) save(ctx context.Context, s *Skill, replaces string) (*Info, error) {
	archive, err := s.Zip()
	if err != nil {
		return nil, err
	}
	info, err := l.store.SaveSkill(ctx, Record{s.Info, archive}, replaces)
	if err == nil && info == nil {
		err = protocol.Errorf(protocol.CodeConflict, "another request changed the skill %q at the same time", s.Name)
	}
	return info, err
}

// Delete removes a stored skill. Runs that have begun keep it.
func (l *Library) Delete(ctx context.Context, name string) error {
	if !validName.MatchString(name) {
		return errNotFound
	}
	found, err := l.store.DeleteSkill(ctx, name)
	if err == nil && !found {
		return errNotFound
	}
	return err
}

// edition is a version of a skill that runs should get, and the way to its files.
type edition struct {
	Info
	load func() (*Skill, error)
}

func (l *Library) current(ctx context.Context) (map[string]edition, error) {
	stored, err := l.store.Skills(ctx)
	editions := map[string]edition{}
	for name, s := range l.bundled {
		editions[name] = edition{s.Info, func() (*Skill, error) { return s, nil }}
	}
	for _, info := range stored {
		editions[info.Name] = edition{info, func() (*Skill, error) { return l.Get(ctx, info.Name) }}
	}
	return editions, err
}

// Unpacked returns the skills for a run in order of name, having unpacked those that this node lacked.
func (l *Library) Unpacked(ctx context.Context) ([]run.Skill, error) {
	editions, err := l.current(ctx)
	if err != nil {
		return nil, err
	}
	var skills []run.Skill
	for _, name := range slices.Sorted(maps.Keys(editions)) {
		s, err := l.shelf.take(editions[name])
		if protocol.HasCode(err, protocol.CodeNotFound) {
			continue // deleted since it was listed
		}
		if err != nil {
			return nil, err
		}
		skills = append(skills, s)
	}
	return skills, nil
}

// Sweep removes from this node's disk the old versions that no run has been given for a day.
func (l *Library) Sweep(ctx context.Context) error {
	editions, err := l.current(ctx)
	if err != nil {
		return err
	}
	keep := map[string]bool{}
	for _, e := range editions {
		keep[e.Version] = true
	}
	return l.shelf.sweep(keep)
}
