package v1

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/protocol"
)

const (
	defaultPageSize = 20
	maxPageSize     = 100
	maxPage         = 1_000_000
	maxFilter       = 1024 // bytes
)

// listRules says how a list may be filtered and sorted. Any other parameter is refused,
// since ignoring it would give a wrong list in silence.
type listRules struct {
	// Exact fields filter by their value, Text fields also with _like, and Times with _gte and _lte.
	Exact, Text, Times []string
	// Choices gives the values that an Exact field can have, if it has only a few.
	Choices map[string][]string
	// Sorts are the fields to sort by. The first is the default, last to first unless Ascending is set.
	Sorts     []string
	Ascending bool
	// Renames gives the query's name for a field that clients know by another.
	Renames map[string]string
	// PageSize is the default, in place of 20.
	PageSize int
}

// catalogTimes are the times that every resource has.
var catalogTimes = []string{catalog.ByCreation, catalog.ByUpdate}

type page[T any] struct {
	Items      []T        `json:"items" nullable:"false"`
	Pagination pagination `json:"pagination"`
}

type pagination struct {
	Page       int `json:"page"`
	PageSize   int `json:"page_size"`
	Total      int `json:"total"`
	TotalPages int `json:"total_pages"`
}

// handleList adds a route that answers with a page.
func handleList[Item any](a *API, op operation, l listRules, list func(context.Context, *request, catalog.Query) (catalog.Page[Item], error)) {
	filters := l.filters()
	add(a, op, nil, &l, func(r *request) (page[Item], error) {
		q, err := l.parse(r.URL.RawQuery, filters)
		if err != nil {
			return page[Item]{}, err
		}
		found, err := list(r.Context(), r, q)
		return page[Item]{orEmpty(found.Items), pagination{q.Page, q.Size, found.Total, (found.Total + q.Size - 1) / q.Size}}, err
	})
}

// filters returns the list's filters, without values, by their query parameters.
func (l *listRules) filters() map[string]catalog.Filter {
	filters := map[string]catalog.Filter{}
	for op, fields := range map[catalog.Operator][]string{
		catalog.Equals: slices.Concat(l.Exact, l.Text), catalog.Contains: l.Text, catalog.AtLeast: l.Times, catalog.AtMost: l.Times,
	} {
		for _, field := range fields {
			filters[field+string(op)] = catalog.Filter{Field: cmp.Or(l.Renames[field], field), Op: op}
		}
	}
	return filters
}

func (l *listRules) parse(rawQuery string, filters map[string]catalog.Filter) (catalog.Query, error) {
	q := catalog.Query{Page: 1, Size: cmp.Or(l.PageSize, defaultPageSize), SortBy: l.Sorts[0], Descending: !l.Ascending}
	values, err := url.ParseQuery(rawQuery)
	if err != nil {
		return q, protocol.Errorf(protocol.CodeInvalid, "the query is malformed: write %% as %%25 and ; as %%3B")
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		var refusal *protocol.Error
		switch value := values.Get(name); {
		case len(values[name]) > 1:
			refusal = protocol.Errorf(protocol.CodeInvalid, "%.100s is given more than once", name)
		case value != "": // as a form sends a field that was left blank
			refusal = l.set(&q, filters, name, value)
		}
		if refusal != nil {
			return q, refusal.At(name, values.Get(name))
		}
	}
	q.SortBy = cmp.Or(l.Renames[q.SortBy], q.SortBy)
	return q, nil
}

func (l *listRules) set(q *catalog.Query, filters map[string]catalog.Filter, name, value string) (err *protocol.Error) {
	switch name {
	case "page":
		q.Page, err = number(name, value, maxPage)
	case "page_size":
		q.Size, err = number(name, value, maxPageSize)
	case "sort_by":
		q.SortBy, err = value, oneOf(name, value, l.Sorts)
	case "sort_order":
		value = strings.ToLower(value)
		q.Descending, err = value == "desc", oneOf(name, value, []string{"asc", "desc"})
	default:
		filter, ok := filters[name]
		if !ok {
			return protocol.Errorf(protocol.CodeInvalid, "this list has no filter %.100q; it has: %s", name, strings.Join(slices.Sorted(maps.Keys(filters)), ", "))
		}
		filter.Value, err = l.filterValue(name, filter.Op, value)
		q.Filters = append(q.Filters, filter)
	}
	return err
}

func (l *listRules) filterValue(name string, op catalog.Operator, value string) (any, *protocol.Error) {
	switch choices := l.Choices[name]; {
	case op == catalog.AtLeast || op == catalog.AtMost:
		return bound(name, op, value)
	case choices != nil:
		return value, oneOf(name, value, choices)
	case len(value) > maxFilter || !utf8.ValidString(value) || strings.ContainsRune(value, 0):
		return nil, protocol.Errorf(protocol.CodeInvalid, "%s must be text of at most %d bytes", name, maxFilter)
	}
	return value, nil
}

// bound reads the end of a range of times. An upper one takes in all of the last
// unit that it names, so that it holds an item whose time was copied from an answer.
func bound(name string, op catalog.Operator, value string) (time.Time, *protocol.Error) {
	unit := time.Millisecond
	at, err := time.Parse(time.RFC3339, strings.Replace(value, " ", "+", 1)) // an unescaped + arrives as a space
	if err != nil {
		unit = 24 * time.Hour
		at, err = time.Parse(time.DateOnly, value)
	}
	if err != nil {
		return at, protocol.Errorf(protocol.CodeInvalid, "%s must be a time such as 2026-05-01T00:00:00Z, or a date", name)
	}
	if op == catalog.AtMost {
		at = at.Add(unit - time.Microsecond)
	}
	return at, nil
}

func number(name, value string, most int) (int, *protocol.Error) {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 || n > most {
		return 1, protocol.Errorf(protocol.CodeInvalid, "%s must be a whole number from 1 to %d", name, most)
	}
	return n, nil
}

func oneOf(name, value string, choices []string) *protocol.Error {
	if !slices.Contains(choices, value) {
		return protocol.Errorf(protocol.CodeInvalid, "%s must be one of: %s", name, strings.Join(choices, ", "))
	}
	return nil
}

// orEmpty makes a nil slice read [] in JSON.
func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
