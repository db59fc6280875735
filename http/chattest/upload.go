package chattest

import (
	"fmt"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
)

// Upload posts a form: a file in the field "file", and then fields that are given in pairs.
func (c Client) Upload(path, name, content string, fields ...string) *Response {
	c.T.Helper()
	var body strings.Builder // to which no write fails
	form := multipart.NewWriter(&body)
	file, _ := form.CreateFormFile("file", name)
	fmt.Fprint(file, content)
	for pair := range slices.Chunk(fields, 2) {
		_ = form.WriteField(pair[0], pair[1])
	}
	form.Close()
	return c.Do(http.MethodPost, path, body.String(), "Content-Type", form.FormDataContentType())
}
