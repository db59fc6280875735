package larkpal_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
	"github.com/larkpal/larkpal/store/pgtest"
)

// library is a knowledge base with an embedding model, on a node that can be restarted.
type library struct {
	*testing.T
	node  *servertest.Node
	admin chattest.Client
	model *openaitest.Server
	path  string
}

func newLibrary(t *testing.T, variables ...string) *library {
	l := &library{T: t, model: openaitest.NewServer(nil)}
	t.Cleanup(l.model.Close)
	l.use(servertest.Start(t, nil, append(variables, "LARKPAL_ENCRYPTION_KEY", servertest.EncryptionKey)...))
	provider := l.admin.Do("POST", "/api/v1/model-providers", `{"name":"p","type":"custom","config":{"base_url":"`+l.model.URL+`"}}`).Want(201).ID()
	l.admin.Do("POST", "/api/v1/model-providers/"+provider+"/models", `{"model_id":"e","type":"embedding"}`).Want(201)
	spec := `{"name":"k","embedding_model":"e","chunk_config":{"chunk_size":50,"chunk_overlap":0}}`
	l.path = "/api/v1/knowledge-bases/" + l.admin.Do("POST", "/api/v1/knowledge-bases", spec).Want(201).ID()
	return l
}

func (l *library) use(n *servertest.Node) { l.node, l.admin = n, n.Admin("default") }

// upload adds a document of that many chunks, and returns its path.
func (l *library) upload(name string, chunks int) string {
	var text strings.Builder
	for i := range chunks {
		fmt.Fprintf(&text, "Entry %d of the file named %s is here.\n\n", i, name)
	}
	return l.path + "/documents/" + l.admin.Upload(l.path+"/documents", name+".txt", text.String()).Want(202).ID()
}

func (l *library) await(document, status string) *chattest.Response {
	l.Helper()
	chattest.Eventually(l, "the document is "+status, func() bool { return l.admin.Do("GET", document, nil).Data("status") == status })
	return l.admin.Do("GET", document, nil)
}

func (l *library) open(driver, address string) *sql.DB {
	db, err := sql.Open(driver, address)
	if err != nil {
		l.Fatal(err)
	}
	l.Cleanup(func() { db.Close() })
	return db
}

func (l *library) sqlite() *sql.DB {
	return l.open("sqlite", filepath.Join(l.node.Config.Workspace, "larkpal.db")+"?_pragma=busy_timeout(10000)")
}

func (l *library) awaitRows(db *sql.DB, table string, want int) {
	l.Helper()
	chattest.Eventually(l, fmt.Sprint(table, " has ", want, " rows"), func() bool {
		var got int
		return db.QueryRow(`SELECT COUNT(*) FROM `+table).Scan(&got) == nil && got == want
	})
}

// hangAtSecondBatch stops a job when it has written some of its chunks.
func (l *library) hangAtSecondBatch() {
	l.model.OnLookup(func(asked openaitest.Lookup) openaitest.Reply {
		if strings.HasPrefix(asked.Input[0], "Entry 60 ") {
			return openaitest.Reply{openaitest.Hang()}
		}
		return nil
	})
}

func TestIndexingSurvivesRestartsAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	l := newLibrary(t)
	db := l.sqlite()
	l.hangAtSecondBatch()
	socket := l.admin.Dial("")
	document := l.upload("long", 70)
	for progress := socket.Until("document.progress"); progress.Data["progress"] != 86.0; {
		progress = socket.Until("document.progress")
	}
	socket.Close()
	l.admin.Do("GET", document, nil).WantData(`{"status":"processing","stage":"indexing","progress":86,"chunk_count":0}`)
	l.admin.Do("POST", l.path+"/retrieve", `{"query":"entry"}`).WantData(`{"total":0}`)

	l.node.Stop()
	l.model.OnLookup(nil)
	l.use(servertest.Serve(t, l.node.Config))
	l.await(document, "completed").WantData(`{"chunk_count":70}`)
	l.awaitRows(db, "chunks", 70)

	// As if three nodes had died of it.
	l.node.Stop()
	if _, err := db.Exec(`UPDATE documents SET status = 'processing', stage = 'parsing', attempts = 3, due_at = 0`); err != nil {
		t.Fatal(err)
	}
	l.use(servertest.Serve(t, l.node.Config))
	l.await(document, "failed").WantData(`{"chunk_count":70,"error":{"code":50007}}`)

	l.hangAtSecondBatch()
	l.admin.Do("POST", document+"/actions/reindex", nil).Want(202)
	l.awaitRows(db, "chunks", 130)
	l.admin.Do("DELETE", document, nil).Want(204)
	l.await(l.upload("short", 2), "completed")
	l.admin.Upload(l.path+"/documents", "refused.txt", "text", "metadata", "{").WantError(400, 10000)
	l.awaitRows(db, "chunks", 2)
	l.admin.Do("DELETE", l.path, nil).Want(204)
	for _, table := range []string{"documents", "document_pieces", "chunks"} {
		l.awaitRows(db, table, 0)
	}
}

// The vectors are in memory, then read for each search, and then in PostgreSQL, with pgvector if that is installed.
func TestSearchIsTheSameWhereverTheVectorsAre(t *testing.T) {
	t.Parallel()
	postgres := pgtest.StartFor(t)
	l := newLibrary(t)
	long := l.upload("long", 140)
	l.await(long, "completed")
	l.await(l.upload("short", 3), "completed")
	searches := func() (results []any) {
		for _, mode := range []string{"keyword", "vector", "hybrid"} {
			for _, rest := range []string{`"top_k":1`, `"top_k":3,"filters":{"filename":"short.txt"}`} {
				results = append(results, l.admin.Do("POST", l.path+"/retrieve", `{"query":"entry 135 long","search_type":"`+mode+`",`+rest+`}`).Want(200).Data("results"))
			}
		}
		return results
	}
	want := searches()
	chattest.WantJSON(t, want[2:4], `[[{"content":"Entry 135 of the file named long is here."}],[{},{},{}]]`)
	check := func(where string) {
		if got := searches(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", where, got, want)
		}
	}

	l.node.Stop()
	cfg := l.node.Config
	cfg.KnowledgeCacheMB = 0
	l.use(servertest.Serve(t, cfg))
	check("without a cache")

	l.node.Stop()
	cfg = l.node.Config
	cfg.DatabaseURL, cfg.KnowledgeCacheMB = postgres.URL(), 100
	if _, err := larkpal.MigrateStore(t.Context(), cfg); err != nil {
		t.Fatal(err)
	}
	l.use(servertest.Serve(t, cfg))
	check("after the move")
	db := l.open("pgx", postgres.URL())
	var pgvector bool
	if err := db.QueryRow(`SELECT COUNT(*) > 0 FROM pg_available_extensions WHERE name = 'vector'`).Scan(&pgvector); err != nil {
		t.Fatal(err)
	}
	if t.Log("pgvector:", pgvector); pgvector {
		l.awaitRows(db, "chunk_vectors", 143)
		check("in pgvector")
	}
	l.admin.Do("POST", long+"/actions/reindex", nil).Want(202)
	l.await(long, "completed").WantData(`{"chunk_count":140}`)
	l.awaitRows(db, "chunks", 143)
}
