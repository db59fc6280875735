package larkpal_test

import (
	"context"
	"log"
	"net"
	"os"
	"os/signal"
	"strings"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/hub/run"
)

// shout answers each prompt in capitals, a word at a time.
type shout struct{ run.Stateless }

func (shout) Name() string { return "shout" }

func (shout) Execute(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	for word := range strings.FieldsSeq(req.Prompt.Text) {
		if err := ctx.Err(); err != nil {
			return run.Result{}, err
		}
		out.Text(strings.ToUpper(word) + " ")
	}
	return run.Result{}, nil
}

// A program with a runtime of its own gets the rest of LarkPal: storage, the
// WebSocket, the Chat API and the console.
func Example_ownRuntime() {
	vars, err := larkpal.Environment(".env")
	if err != nil {
		log.Fatal(err)
	}
	cfg, err := larkpal.LoadConfig(vars)
	if err != nil {
		log.Fatal(err)
	}
	cfg.Runtime = shout{}

	listener, err := net.Listen("tcp", cfg.Address())
	if err != nil {
		log.Fatal(err)
	}
	server, err := larkpal.New(context.Background(), cfg)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := server.Serve(ctx, listener); err != nil {
		log.Print(err)
	}
}
