package v1_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
	"github.com/larkpal/larkpal/hub/locale"
	"github.com/larkpal/larkpal/protocol"
)

func TestOpenAPIDocument(t *testing.T) {
	t.Parallel()
	served := servertest.Start(t, accessScript).Anonymous().Do("GET", "/api/v1/openapi.json", nil).Want(http.StatusOK)
	chattest.WantJSON(t, served.JSON, `{"openapi": "3.1.0", "info": {"title": "LarkPal"}}`)

	// Every schema, wherever it is, is valid JSON Schema whose references lead somewhere.
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("urn:openapi", served.JSON); err != nil {
		t.Fatal(err)
	}
	var visit func(pointer string, value any)
	visit = func(pointer string, value any) {
		if strings.HasSuffix(pointer, "/schema") || strings.HasPrefix(pointer, "/components/schemas/") {
			if _, err := compiler.Compile("urn:openapi#" + pointer); err != nil {
				t.Errorf("%s: %v", pointer, err)
			}
			return
		}
		fields, _ := value.(chattest.Object)
		for name, field := range fields {
			visit(pointer+"/"+strings.ReplaceAll(name, "/", "~1"), field)
		}
		items, _ := value.([]any)
		for i, item := range items {
			visit(fmt.Sprint(pointer, "/", i), item)
		}
	}
	visit("", served.JSON)

	variable, ids, shapes := regexp.MustCompile(`\{(\w+)\}`), map[any]bool{}, map[string]bool{}
	for path, methods := range served.JSON["paths"].(chattest.Object) {
		shape := variable.ReplaceAllString(path, "{}")
		if shapes[shape] {
			t.Errorf("two paths have the shape %s", shape)
		}
		shapes[shape] = true
		for method, op := range methods.(chattest.Object) {
			id := chattest.Dig(op, "operationId")
			if id == nil || ids[id] || chattest.Dig(op, "summary") == nil || len(chattest.Dig(op, "responses").(chattest.Object)) < 2 {
				t.Errorf("%s %s lacks an id of its own, a summary or answers", method, path)
			}
			ids[id] = true
			for i, name := range variable.FindAllStringSubmatch(path, -1) {
				chattest.WantJSON(t, chattest.Dig(op, fmt.Sprint("parameters.", i)), `{"in": "path", "required": true, "name": "`+name[1]+`"}`)
			}
		}
	}
}

func TestEveryErrorCodeIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := regexp.MustCompile(`(?m)^\| \d{5} \| \d{3}`).FindAllString(string(page), -1)
	var want []string
	for code := protocol.CodeInvalid; code < 70000; code++ {
		// A code exists if it has a meaning to translate.
		if err := (&protocol.Error{Code: code}); locale.Chinese.Explain(err) != "：" {
			want = append(want, fmt.Sprintf("| %d | %d", code, api.Status(err)))
		}
	}
	wantInOrder(t, "the codes and their statuses", rows, want...)
}
