package v1

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/protocol"
)

const (
	jsonType     = "application/json"
	schemaPrefix = "#/components/schemas/"
)

type requestBody = huma.RequestBody

// document is the OpenAPI document. It grows as routes are added.
type document struct {
	spec     *huma.OpenAPI
	registry huma.Registry
	encoded  func() []byte
}

func newDocument() *document {
	d := &document{registry: huma.NewMapRegistry(schemaPrefix, schemaName)}
	d.spec = &huma.OpenAPI{
		OpenAPI: "3.1.0", Info: &huma.Info{Title: "LarkPal", Version: "1"},
		Security: []map[string][]string{{"bearer": {}}},
		Components: &huma.Components{Schemas: d.registry, SecuritySchemes: map[string]*huma.SecurityScheme{
			"bearer": {Type: "http", Scheme: "bearer", Description: "An API key or a chat token."},
			"secret": {Type: "apiKey", In: "header", Name: auth.SecretHeader, Description: "The API secret."},
		}},
	}
	d.encoded = sync.OnceValue(func() []byte { return protocol.Marshal(d.spec) })
	return d
}

// schemaName puts the package's name before that of a type from elsewhere, as in ModelSpec, unless it is there already.
func schemaName(t reflect.Type, hint string) string {
	t = structOf(t)
	name, from := huma.DefaultSchemaNamer(t, hint), path.Base(t.PkgPath())
	if t.PkgPath() == "" || t.PkgPath() == reflect.TypeFor[API]().PkgPath() || strings.HasPrefix(strings.ToLower(name), from) {
		return strings.TrimSuffix(name, "View")
	}
	return strings.ToUpper(from[:1]) + from[1:] + name
}

func (d *document) serve(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", jsonType)
	_, _ = w.Write(d.encoded()) // it fails only if the client has gone
}

func (d *document) schema(t reflect.Type) *huma.Schema { return d.registry.Schema(t, true, "") }

// allowNulls completes the schemas of pointers to structs that are always sent, whose null huma cannot describe.
func (d *document) allowNulls() {
	for name, schema := range d.registry.Map() {
		for _, field := range reflect.VisibleFields(structOf(d.registry.TypeFromRef(schemaPrefix + name))) {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if of := schema.Properties[key]; of != nil && of.Ref != "" && field.Type.Kind() == reflect.Pointer && slices.Contains(schema.Required, key) {
				schema.Properties[key] = &huma.Schema{Description: of.Description, OneOf: []*huma.Schema{{Ref: of.Ref}, {Type: "null"}}}
			}
		}
	}
}

func structOf(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

func content(mediaType string, schema *huma.Schema) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: schema}}
}

func (f *form) reference() *requestBody {
	if f == nil {
		return nil
	}
	return &requestBody{Content: content(jsonType, f.ref), Required: len(f.resolve(f.ref).Required) > 0}
}

func (f *form) patchReference() *requestBody {
	partial := *f.resolve(f.ref)
	partial.Required, partial.Description = nil, "A JSON merge patch: what is absent stays, and null resets a field."
	return &requestBody{Content: content(jsonType, &partial), Required: true}
}

func (d *document) describe(op operation, at string, body *requestBody, listing *listRules, answer reflect.Type) {
	described := &huma.Operation{
		Method: op.Method, Path: Prefix + at, OperationID: op.ID, Summary: op.Summary, Tags: []string{strings.Split(op.Path, "/")[1]},
		RequestBody: body, Responses: d.responses(op, answer), Extensions: map[string]any{"x-role": op.Role},
	}
	if at != op.Path {
		described.OperationID += "Alias"
	}
	if op.TakesSecret {
		described.Security = []map[string][]string{{"bearer": {}}, {"secret": {}}}
	}
	if op.Form != nil {
		described.RequestBody = &requestBody{Content: content("multipart/form-data", d.schema(reflect.TypeOf(op.Form))), Required: true}
	}
	for _, variable := range pathVariable.FindAllStringSubmatch(at, -1) {
		described.Parameters = append(described.Parameters, &huma.Param{Name: variable[1], In: "path", Required: true, Schema: text(nil)})
	}
	query := map[string]*huma.Schema{}
	if listing != nil {
		query = listing.parameters()
	}
	if op.Streams {
		query["stream"] = &huma.Schema{Type: huma.TypeBoolean}
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		described.Parameters = append(described.Parameters, &huma.Param{Name: name, In: "query", Schema: query[name]})
	}
	d.spec.AddOperation(described)
}

func (d *document) responses(op operation, answer reflect.Type) map[string]*huma.Response {
	success := &huma.Response{Description: http.StatusText(op.Status)}
	if op.Status != http.StatusNoContent {
		success.Content = content(jsonType, &huma.Schema{
			Type: huma.TypeObject, Required: []string{"code", "message", "data"},
			Properties: map[string]*huma.Schema{"code": {Type: huma.TypeInteger}, "message": text(nil), "data": d.schema(answer)},
		})
	}
	if op.Streams {
		maps.Copy(success.Content, content("text/event-stream", text(nil)))
	}
	failed := content(jsonType, d.schema(reflect.TypeFor[failure]()))
	responses := map[string]*huma.Response{strconv.Itoa(op.Status): success, "default": {Description: "A general error", Content: failed}}
	for _, code := range op.Codes {
		status := strconv.Itoa(api.Status(&protocol.Error{Code: code}))
		responses[status] = cmp.Or(responses[status], &huma.Response{Description: "Codes:", Content: failed})
		responses[status].Description += fmt.Sprint(" ", code)
	}
	return responses
}

func (l *listRules) parameters() map[string]*huma.Schema {
	count := func(most, byDefault int) *huma.Schema {
		return &huma.Schema{Type: huma.TypeInteger, Minimum: new(1.0), Maximum: new(float64(most)), Default: byDefault}
	}
	parameters := map[string]*huma.Schema{
		"page": count(maxPage, 1), "page_size": count(maxPageSize, cmp.Or(l.PageSize, defaultPageSize)),
		"sort_by": text(l.Sorts), "sort_order": text([]string{"asc", "desc"}),
	}
	for name, filter := range l.filters() {
		if parameters[name] = text(l.Choices[name]); filter.Op == catalog.AtLeast || filter.Op == catalog.AtMost {
			parameters[name].Format = "date-time"
		}
	}
	return parameters
}

// text returns the schema of a string, which is one of the choices if there are any.
func text(choices []string) *huma.Schema {
	schema := &huma.Schema{Type: huma.TypeString}
	for _, choice := range choices {
		schema.Enum = append(schema.Enum, choice)
	}
	return schema
}
