package store

import (
	"context"

	"github.com/larkpal/larkpal/hub/kit/skill"
)

const skillColumns = `name, description, version, updated_at`

type skillRow struct {
	Name        string `db:"name"`
	Description string `db:"description"`
	Version     string `db:"version"`
	UpdatedAt   micros `db:"updated_at"`
	Archive     []byte `db:"archive"`
}

func (r skillRow) info() skill.Info {
	return skill.Info{Name: r.Name, Description: r.Description, Version: r.Version, UpdatedAt: r.UpdatedAt.time()}
}

// Skills implements [skill.Store].
func (s *Store) Skills(ctx context.Context) ([]skill.Info, error) {
	rows, err := all[skillRow](s.read(ctx), `SELECT `+skillColumns+` FROM skills ORDER BY name`)
	infos := make([]skill.Info, len(rows))
	for i, row := range rows {
		infos[i] = row.info()
	}
	return infos, err
}

// Skill implements [skill.Store].
func (s *Store) Skill(ctx context.Context, name string) (*skill.Record, error) {
	row, err := one[skillRow](s.read(ctx), `SELECT `+skillColumns+`, archive FROM skills WHERE name = ?`, name)
	if row == nil {
		return nil, err
	}
	return &skill.Record{Info: row.info(), Archive: row.Archive}, nil
}

// SaveSkill implements [skill.Store].
func (s *Store) SaveSkill(ctx context.Context, r skill.Record, replaces string) (*skill.Info, error) {
	query := `INSERT INTO skills (description, version, archive, name, updated_at) VALUES (?, ?, ?, ?, {now}) ON CONFLICT DO NOTHING`
	args := []any{r.Description, r.Version, r.Archive, r.Name}
	if replaces != "" {
		query = `UPDATE skills SET description = ?, version = ?, archive = ?, updated_at = {now} WHERE name = ? AND version = ?`
		args = append(args, replaces)
	}
	row, err := one[skillRow](s.write(ctx), query+` RETURNING `+skillColumns, args...)
	if row == nil {
		return nil, err
	}
	return new(row.info()), nil
}

// DeleteSkill implements [skill.Store].
func (s *Store) DeleteSkill(ctx context.Context, name string) (bool, error) {
	deleted, err := one[string](s.write(ctx), `DELETE FROM skills WHERE name = ? RETURNING name`, name)
	return deleted != nil, err
}
