// Package webtool is what tools do over HTTP: an http tool's request, fetching a page, and searching.
package webtool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/larkpal/larkpal/adapters/egress"
	"github.com/larkpal/larkpal/hub/textfile"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/httpcall"
)

const (
	// maxBody is how much of an answer is read. A tool's output is cut well before that.
	maxBody   = 4 << 20
	userAgent = "Mozilla/5.0 (compatible; LarkPal)"
)

// Sender returns the sender of http tools' requests.
func Sender(clients *egress.Clients) httpcall.Sender {
	return func(ctx context.Context, tenant string, r httpcall.Request) (httpcall.Response, error) {
		a, err := send(ctx, clients.Client(tenant), r)
		if err != nil {
			return httpcall.Response{}, err
		}
		text, isText := a.text()
		if !isText {
			text = fmt.Sprintf("[%d bytes of %s, not shown]", len(a.body), a.mediaType)
		}
		return httpcall.Response{Status: a.status, Body: text}, nil
	}
}

type answer struct {
	status             int
	url                string // after redirects
	mediaType, charset string
	body               []byte
}

func send(ctx context.Context, client *http.Client, r httpcall.Request) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, strings.NewReader(r.Body))
	if err != nil {
		return answer{}, egress.WithoutURL(err)
	}
	request.Header.Set("User-Agent", userAgent)
	for name, value := range r.Headers {
		request.Header.Set(name, value)
	}
	response, err := client.Do(request)
	switch {
	case errors.Is(err, egress.ErrPrivate):
		return answer{}, egress.ErrPrivate // without the address, which would tell what a name resolves to
	case errors.Is(err, egress.ErrRedirect):
		return answer{}, egress.ErrRedirect
	case err != nil:
		return answer{}, tool.Transient(egress.WithoutURL(err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody))
	if err != nil {
		return answer{}, tool.Transient(err)
	}
	if len(body) == maxBody {
		body = bytes.TrimRightFunc(body, func(r rune) bool { return r == utf8.RuneError }) // half a character would make it look like another charset
	}
	mediaType, parameters, err := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if err != nil {
		mediaType, _, _ = strings.Cut(http.DetectContentType(body), ";")
	}
	return answer{response.StatusCode, response.Request.URL.String(), mediaType, parameters["charset"], body}, nil
}

// text decodes the body by the charset that it names, unless that is UTF-8, which servers say of anything.
func (a answer) text() (text string, isText bool) {
	body := a.body
	if encoding, err := htmlindex.Get(a.charset); err == nil && !strings.HasPrefix(strings.ToLower(a.charset), "utf") {
		body, _ = encoding.NewDecoder().Bytes(body) // decoders replace what they cannot read
	}
	text = textfile.Decode(body)
	return text, a.mediaType != "application/pdf" && textfile.IsText(text)
}
