package store

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
)

// listing is a table that users page through. It needs a column id, which breaks ties.
type listing struct {
	table, columns string
	// fields maps the fields that a query may name to their columns, or to a whole
	// condition that has a ? for the value.
	fields map[string]string
	// count, if set, gives the total in place of counting the rows.
	count func() (int, error)
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// listed returns a page of the rows that meet both a condition and the query. They are sorted by created_at unless it says otherwise.
func listed[Row, T any](q session, l listing, convert func(Row) (T, error), query catalog.Query, where string, args ...any) (page catalog.Page[T], err error) {
	for _, filter := range query.Filters {
		condition, value, err := l.condition(filter)
		if err != nil {
			return page, err
		}
		where, args = where+` AND `+condition, append(args, value)
	}
	if query.Size > 0 {
		column, direction := l.fields[cmp.Or(query.SortBy, catalog.ByCreation)], ` ASC`
		if query.Descending {
			direction = ` DESC`
		}
		page.Items, err = allAs(q, convert, `SELECT `+l.columns+` FROM `+l.table+` WHERE `+where+` ORDER BY `+column+direction+`, id`+direction+` LIMIT ? OFFSET ?`,
			append(args, query.Size, query.Offset())...)
		if n := len(page.Items); err != nil || n < query.Size && (n > 0 || query.Offset() == 0) {
			page.Total = query.Offset() + n // the last page tells the total
			return page, err
		}
	}
	if l.count != nil {
		page.Total, err = l.count()
	} else {
		page.Total, err = oneOrZero[int](q, `SELECT COUNT(*) FROM `+l.table+` WHERE `+where, args...)
	}
	return page, err
}

func (l listing) condition(f catalog.Filter) (condition string, value any, err error) {
	column, ok := l.fields[f.Field]
	if !ok {
		return "", nil, fmt.Errorf("%s cannot be filtered by %s", l.table, f.Field)
	}
	if value = f.Value; strings.Contains(column, "?") {
		return column, value, nil
	}
	if at, ok := value.(time.Time); ok {
		value = at.UnixMicro()
	}
	switch f.Op {
	case catalog.Contains:
		return `LOWER(` + column + `) LIKE LOWER(?) ESCAPE '\'`, "%" + likeEscaper.Replace(fmt.Sprint(value)) + "%", nil
	case catalog.AtLeast:
		return column + ` >= ?`, value, nil
	case catalog.AtMost:
		return column + ` <= ?`, value, nil
	default:
		return column + ` = ?`, value, nil
	}
}
