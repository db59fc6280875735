package v1

import (
	"context"
	"net/http"
	"path"
	"reflect"
	"regexp"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/protocol"
)

// service keeps resources of one kind. T is what a client writes of one, and E is all of it.
type service[T, E any] interface {
	Create(ctx context.Context, in catalog.Scope, spec T) (E, error)
	Get(ctx context.Context, in catalog.Scope, id string) (E, error)
	List(ctx context.Context, in catalog.Scope, q catalog.Query) (catalog.Page[E], error)
	// Update replaces the spec with what edit makes of it. It may call edit again.
	Update(ctx context.Context, in catalog.Scope, id string, edit func(T) (T, error)) (E, error)
	Delete(ctx context.Context, in catalog.Scope, id string) error
}

// resource is the six routes that create, list, read, replace, patch and delete. Clients see a V.
type resource[T, E, V any] struct {
	// Path is that of one resource, such as /agents/{agent_id}. A variable before the last is the scope's Parent.
	Path string
	// Name goes into the ids of the operations, as in createAgent, and Noun into their summaries.
	Name, Noun string
	// Readers is the least role that may list and read. Only admins write.
	Readers auth.Role
	Listing listRules
	Codes   []protocol.Code

	Service service[T, E]
	View    func(context.Context, *request, E) (V, error)
}

var pathVariable = regexp.MustCompile(`\{(\w+)\}`)

// Add adds the routes.
func (res resource[T, E, V]) Add(a *API) {
	variables := pathVariable.FindAllStringSubmatch(res.Path, -1)
	id := func(r *request) string { return r.Var(variables[len(variables)-1][1]) }
	scope := func(r *request) catalog.Scope {
		in := r.Scope()
		if len(variables) > 1 {
			in.Parent = r.Var(variables[0][1])
		}
		return in
	}
	op := func(method, at, verb, summary string, role auth.Role, status int) operation {
		return operation{Method: method, Path: at, ID: verb + res.Name, Summary: summary + " " + res.Noun, Role: role, Status: status, Codes: res.Codes}
	}
	body := a.document.form(reflect.TypeFor[T](), reflect.TypeFor[V]())
	// write adds a route that reads a body and answers with the resource.
	write := func(op operation, described *requestBody, do func(*request, map[string]any) (E, error)) {
		add(a, op, described, nil, func(r *request) (view V, err error) {
			fields, err := readObject(r, api.MaxBody)
			if err != nil {
				return view, err
			}
			e, err := do(r, fields)
			if err != nil {
				return view, err
			}
			return res.View(r.Context(), r, e)
		})
	}

	write(op(http.MethodPost, path.Dir(res.Path), "create", "Create one", auth.RoleAdmin, http.StatusCreated), body.reference(),
		func(r *request, fields map[string]any) (e E, err error) {
			var spec T
			if err := body.decode(fields, &spec); err != nil {
				return e, err
			}
			return res.Service.Create(r.Context(), scope(r), spec)
		})
	write(op(http.MethodPut, res.Path, "replace", "Replace one", auth.RoleAdmin, 0), body.reference(),
		func(r *request, fields map[string]any) (E, error) {
			return res.Service.Update(r.Context(), scope(r), id(r), func(T) (spec T, err error) {
				err = body.decode(fields, &spec)
				return spec, err
			})
		})
	write(op(http.MethodPatch, res.Path, "update", "Change some fields of one", auth.RoleAdmin, 0), body.patchReference(),
		func(r *request, changes map[string]any) (E, error) {
			return res.Service.Update(r.Context(), scope(r), id(r), func(current T) (spec T, err error) {
				err = body.patch(current, changes, &spec)
				return spec, err
			})
		})
	handleList(a, op(http.MethodGet, path.Dir(res.Path), "list", "List each", res.Readers, 0), res.Listing,
		func(ctx context.Context, r *request, q catalog.Query) (catalog.Page[V], error) {
			found, err := res.Service.List(ctx, scope(r), q)
			if err != nil {
				return catalog.Page[V]{}, err
			}
			return catalog.MapPage(found, func(e E) (V, error) { return res.View(ctx, r, e) })
		})
	handle(a, op(http.MethodGet, res.Path, "get", "Read one", res.Readers, 0), func(ctx context.Context, r *request, _ none) (view V, err error) {
		e, err := res.Service.Get(ctx, scope(r), id(r))
		if err != nil {
			return view, err
		}
		return res.View(ctx, r, e)
	})
	handle(a, op(http.MethodDelete, res.Path, "delete", "Delete one", auth.RoleAdmin, 0), func(ctx context.Context, r *request, _ none) (none, error) {
		return none{}, res.Service.Delete(ctx, scope(r), id(r))
	})
}

// Header is what clients see of every resource besides its own fields.
type Header struct {
	ID        string `json:"id"`
	Status    string `json:"status"`
	CreatedAt Time   `json:"created_at"`
	UpdatedAt Time   `json:"updated_at"`
}

func newHeader(h catalog.Header) Header {
	return Header{h.ID, h.Status, Time(h.CreatedAt), Time(h.UpdatedAt)}
}
