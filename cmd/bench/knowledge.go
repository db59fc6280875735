package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/tidwall/gjson"
)

const (
	minRecall = 0.97
	// xquadSource is the public set that recall is measured on.
	xquadSource = "XQuAD, by Artetxe, Ruder and Yogatama (CC BY-SA 4.0), at github.com/google-deepmind/xquad"
)

// knowledgeSuite measures knowledge bases through HTTP.
type knowledgeSuite struct{ apiSuite }

func benchKnowledge(ctx context.Context, opts options, out, progress io.Writer) error {
	s := &knowledgeSuite{apiSuite{options: opts, table: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}}
	if s.servers == nil {
		s.servers = []string{"sqlite", "postgres"}
	}
	if s.scenarios == nil {
		s.scenarios = []string{"recall", "scale"}
	}
	for _, name := range s.scenarios {
		measure := map[string]func(context.Context, io.Writer) error{"recall": s.measureRecall, "scale": s.measureScale}[name]
		if measure == nil || slices.ContainsFunc(s.servers, func(db string) bool { return !slices.Contains(apiDatabases, db) }) {
			return errors.New("this suite's scenarios are recall and scale, and its servers sqlite, postgres and cluster")
		}
		if err := errors.Join(measure(ctx, progress), s.table.Flush()); err != nil {
			return err
		}
	}
	return s.conclude(out)
}

// recall is how a set of questions fared. Its shares are of all the questions.
type recall struct {
	first, inFive float64
	// passing have their passage among five results that score 0.7, and stray another passage.
	passing, stray float64
}

func (s *knowledgeSuite) measureRecall(ctx context.Context, progress io.Writer) error {
	if s.xquad == "" {
		fmt.Fprintln(s.table, "Recall is not measured: set XQUAD to a folder with xquad.zh.json and xquad.en.json from", xquadSource)
		return nil
	}
	fmt.Fprintf(s.table, "\nKeyword search on %s\n\trecall@1\trecall@5\tat threshold 0.7\tanother passage at 0.7\n", xquadSource)
	byLanguage := map[string]recall{}
	for _, database := range s.servers {
		err := withServer(ctx, database, func(server *apiServer) error {
			for _, language := range []string{"zh", "en"} {
				fmt.Fprintln(progress, "recall in", language, "on", database)
				r, err := recallOn(ctx, server, filepath.Join(s.xquad, "xquad."+language+".json"))
				if err != nil {
					return err
				}
				verdict := "met"
				if byLanguage[language] = cmp.Or(byLanguage[language], r); r.inFive < minRecall || r != byLanguage[language] {
					s.missed, verdict = s.missed+1, "MISSED"
				}
				fmt.Fprintf(s.table, "%s, %s\t%.4f\t%.4f\t%.4f\t%.4f\t%s: at least %g, alike on each database\n",
					language, database, r.first, r.inFive, r.passing, r.stray, verdict, minRecall)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// recallOn uploads each passage of a file in SQuAD's format as a document, with the default chunks, and asks its questions.
func recallOn(ctx context.Context, server *apiServer, path string) (r recall, err error) {
	set, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	passages := gjson.GetBytes(set, "data.#.paragraphs|@flatten").Array()
	base, err := server.newBase(ctx, map[string]any{"name": path})
	if err != nil {
		return r, err
	}
	texts := make([]string, len(passages))
	for i, passage := range passages {
		texts[i] = passage.Get("context").Str
	}
	if err := base.fill(ctx, texts); err != nil {
		return r, err
	}
	var asked float64
	for i, passage := range passages {
		for _, question := range passage.Get("qas.#.question").Array() {
			results, err := base.search(ctx, "keyword", question.Str)
			if err != nil {
				return r, err
			}
			right := func(result gjson.Result) bool { return result.Get("document_name").Str == documentName(i) }
			passes := func(result gjson.Result) bool { return result.Get("score").Num >= 0.7 }
			at := slices.IndexFunc(results, right)
			asked++
			r.first, r.inFive = r.first+one(at == 0), r.inFive+one(at >= 0)
			r.passing += one(at >= 0 && passes(results[at]))
			r.stray += one(slices.ContainsFunc(slices.DeleteFunc(results, right), passes))
		}
	}
	if asked == 0 {
		return r, fmt.Errorf("%s has no questions", path)
	}
	return recall{r.first / asked, r.inFive / asked, r.passing / asked, r.stray / asked}, nil
}

func one(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// remoteBase is a knowledge base of a server.
type remoteBase struct {
	*restClient
	path string
}

func (c *restClient) postJSON(ctx context.Context, path string, body any) (gjson.Result, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return gjson.Result{}, err
	}
	answer, err := c.do(ctx, "POST", path, c.key, string(encoded))
	return gjson.GetBytes(answer, "data"), err
}

func (c *restClient) newBase(ctx context.Context, spec map[string]any) (remoteBase, error) {
	const bases = "/api/v1/knowledge-bases"
	made, err := c.postJSON(ctx, bases, spec)
	return remoteBase{c, bases + "/" + made.Get("id").Str}, err
}

func documentName(i int) string { return fmt.Sprintf("%d.txt", i) }

// fill uploads the texts, and waits until all are indexed.
func (b remoteBase) fill(ctx context.Context, texts []string) error {
	for i, text := range texts {
		if err := b.upload(ctx, documentName(i), text); err != nil {
			return err
		}
	}
	for {
		waiting, err := b.do(ctx, "GET", b.path+"/documents?page_size=1&status=processing", b.key, "")
		if err != nil {
			return err
		}
		if gjson.GetBytes(waiting, "data.pagination.total").Int() == 0 {
			break
		}
		if err := sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	failed, err := b.do(ctx, "GET", b.path+"/documents?page_size=1&status=failed", b.key, "")
	if reason := gjson.GetBytes(failed, "data.items.0.error.message"); reason.Exists() {
		return fmt.Errorf("a document failed: %s", reason.Str)
	}
	return err
}

func (b remoteBase) upload(ctx context.Context, name, text string) error {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, _ := form.CreateFormFile("file", name) // writes to a buffer do not fail
	fmt.Fprint(file, text)
	form.Close()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, b.address+b.path+"/documents", &body)
	if err != nil {
		return err
	}
	req.Header = bearer(b.key)
	req.Header.Set("Content-Type", form.FormDataContentType())
	_, err = b.send(req)
	return err
}

// search returns the best five.
func (b remoteBase) search(ctx context.Context, mode, query string) ([]gjson.Result, error) {
	found, err := b.postJSON(ctx, b.path+"/retrieve", map[string]any{"query": query, "top_k": 5, "search_type": mode})
	return found.Get("results").Array(), err
}
