package catalog

// Query asks for one page of a list.
type Query struct {
	Page, Size int // from 1; a Size of 0 only counts
	SortBy     string
	Descending bool
	Filters    []Filter
}

// Offset returns how many items come before the page.
func (q Query) Offset() int { return (max(q.Page, 1) - 1) * q.Size }

// Where returns the query with one more filter.
func (q Query) Where(field string, op Operator, value any) Query {
	q.Filters = append(q.Filters[:len(q.Filters):len(q.Filters)], Filter{field, op, value})
	return q
}

// Filter is a condition on a field. Its Value is a string or a time.Time.
type Filter struct {
	Field string
	Op    Operator
	Value any
}

// Operator is how a Filter compares. Its value is the suffix of the filter's query parameter.
type Operator string

// The comparisons. Contains ignores the case of letters, and knows no wildcards.
const (
	Equals   Operator = ""
	Contains Operator = "_like"
	AtLeast  Operator = "_gte"
	AtMost   Operator = "_lte"
)

// The fields by which any collection can be filtered, and but for the last two, sorted.
const (
	ByName        = "name"
	ByDisplayName = "display_name"
	ByType        = "type"
	ByStatus      = "status"
	ByCreation    = "created_at"
	ByUpdate      = "updated_at"
	ByUse         = "uses"    // the id of a resource that this one uses
	ByUser        = "used_by" // the id of a resource that uses this one
)

// Page is some items of a list, and how many the whole list has.
type Page[T any] struct {
	Items []T
	Total int
}

// MapPage converts a page's items.
func MapPage[T, V any](page Page[T], convert func(T) (V, error)) (Page[V], error) {
	converted := Page[V]{make([]V, len(page.Items)), page.Total}
	for i, item := range page.Items {
		var err error
		if converted.Items[i], err = convert(item); err != nil {
			return Page[V]{}, err
		}
	}
	return converted, nil
}
