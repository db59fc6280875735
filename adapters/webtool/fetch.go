package webtool

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/sync/semaphore"

	"github.com/larkpal/larkpal/adapters/sandbox"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/httpcall"
	"github.com/larkpal/larkpal/hub/tool/registry"
	"github.com/larkpal/larkpal/hub/tool/secret"
	"github.com/larkpal/larkpal/protocol"
)

const maxReading = 8

// reading turns HTML into Markdown. It is a job because anyone can write a page that is slow to parse.
var (
	reading       = sandbox.Job{Name: "web-page", Main: read}
	readingLimits = sandbox.Limits{Time: 20 * time.Second, Memory: 512 << 20, Output: 4 * maxBody}

	metaCharset = regexp.MustCompile(`(?i)<meta[^>]+charset=["']?([\w-]+)`)
)

func init() { reading.Serve() }

type page struct {
	URL     string `json:"url"`
	Title   string `json:"title,omitempty"`
	Content string `json:"content"`
	// Next is the start of the following part, if there is one.
	Next int `json:"next_start,omitempty"`
}

type fetcher struct {
	client *http.Client
	slots  *semaphore.Weighted
}

// Fetch returns the builtin web_fetch. The transport must refuse what a model may not reach.
func Fetch(transport http.RoundTripper) registry.Builtin {
	f := fetcher{&http.Client{Transport: transport}, semaphore.NewWeighted(maxReading)}
	return registry.Builtin{DisplayName: "Web page", Tool: tool.Tool{
		Name: "web_fetch", Description: "Reads a public web page, and returns its main text as Markdown. A long one comes in parts.",
		Parameters: json.RawMessage(`{"type":"object","required":["url"],"properties":{
			"url":{"type":"string","maxLength":8192,"description":"An http or https URL."},
			"start":{"type":"integer","minimum":0,"maximum":100000000,"default":0,"description":"The next_start of the part before."},
			"max_length":{"type":"integer","minimum":1,"maximum":40000,"default":8000,"description":"In characters."}}}`),
		Repeatable: true, Call: tool.Typed(f.fetch),
	}}
}

type fetchArguments struct {
	URL       string
	Start     float64
	MaxLength float64 `json:"max_length"`
}

func (f fetcher) fetch(ctx context.Context, args fetchArguments) (page, error) {
	if args.URL = strings.TrimSpace(args.URL); httpcall.Origin(args.URL) == "" {
		return page{}, protocol.Errorf(protocol.CodeInvalid, "url must begin with https:// or http://").At("arguments.url", nil)
	}
	a, err := send(ctx, f.client, httpcall.Request{Method: http.MethodGet, URL: args.URL})
	if _, err := httpcall.Outcome(httpcall.Response{Status: a.status, Body: http.StatusText(a.status)}, err, secret.Redactor{}); err != nil {
		return page{}, err
	}
	p, err := f.page(ctx, a)
	content := []rune(p.Content)
	start := min(int(args.Start), len(content))
	end := min(start+int(args.MaxLength), len(content))
	if p.Content = string(content[start:end]); end < len(content) {
		p.Next = end
	}
	return p, err
}

func (f fetcher) page(ctx context.Context, a answer) (p page, err error) {
	isHTML := strings.Contains(a.mediaType, "html")
	if named := metaCharset.FindSubmatch(a.body[:min(len(a.body), 4<<10)]); isHTML && a.charset == "" && named != nil {
		a.charset = string(named[1])
	}
	text, isText := a.text()
	switch p = (page{URL: a.url, Content: text}); {
	case !isText:
		return page{}, protocol.Errorf(protocol.CodeToolFailed, "the page is %.100s, not text", a.mediaType)
	case !isHTML:
		return p, nil
	}
	if err := f.slots.Acquire(ctx, 1); err != nil {
		return page{}, err
	}
	defer f.slots.Release(1)
	converted, err := reading.Run(ctx, readingLimits, bytes.NewReader(protocol.Marshal(p)))
	if err != nil {
		return page{}, protocol.Errorf(protocol.CodeToolFailed, "the page cannot be read: %.200s", err.Error())
	}
	err = json.Unmarshal(converted, &p)
	return p, err
}

// read keeps only the main text of an article, and all of any other page.
func read(input io.Reader, output io.Writer) error {
	var p page
	if err := json.NewDecoder(input).Decode(&p); err != nil {
		return err
	}
	address, err := url.Parse(p.URL)
	if err != nil {
		return err
	}
	document, err := html.Parse(strings.NewReader(p.Content))
	if err != nil {
		return err
	}
	if article, err := readability.FromDocument(document, address); err == nil {
		if p.Title = article.Title(); article.Node != nil && readability.CheckDocument(document) {
			document = article.Node
		}
	}
	markdown, err := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), table.NewTablePlugin())).
		ConvertNode(document, converter.WithDomain(p.URL))
	if err != nil {
		return err
	}
	p.Content = string(markdown)
	_, err = output.Write(protocol.Marshal(p))
	return err
}
