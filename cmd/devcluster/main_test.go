package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/larkpal/larkpal/adapters/redis/redistest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/store/pgtest"
)

func TestChatThroughTheBalancer(t *testing.T) {
	address, err := freeAddress("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	printed, out := io.Pipe()
	c := cluster{Listen: address, binary: filepath.Join(t.TempDir(), "larkpal"), out: out}
	build := exec.Command("go", "build", "-trimpath", "-o", c.binary, "../larkpal")
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // as make builds it, so that nothing is compiled again
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		out.CloseWithError(c.run(ctx))
	}()
	defer func() { cancel(); <-stopped }()

	code, lines := "", bufio.NewScanner(printed)
	for code == "" && lines.Scan() {
		_, code, _ = strings.Cut(lines.Text(), "#code=")
	}
	if err := lines.Err(); os.Getenv("CI") != "true" && (errors.Is(err, redistest.ErrNotInstalled) || errors.Is(err, pgtest.ErrNotInstalled) || errors.Is(err, os.ErrNotExist)) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}

	operator := chattest.Client{T: t, URL: "http://" + address}
	operator.Token = operator.Do("POST", "/api/chat/sign-in", chattest.Object{"code": code}).Want(http.StatusOK).Text("token")
	sockets := []*chattest.Feed{operator.Dial("", "Origin", operator.URL), operator.Dial("token=" + operator.Token)} // one on each node
	stream := operator.Ask("", "hello")
	stream.Until("tool-progress") // which could not be cancelled in time if nginx held it back
	operator.Cancel(stream.Session(), "")
	answers := operator.Answers(stream.Session())
	if answers[0].Status != "cancelled" {
		t.Errorf("the answer is %s", answers[0].Status)
	}
	for _, feed := range append(sockets, stream) {
		feed.Until("chat.end", "done")
		if err := feed.View.Differs(answers...); err != nil {
			t.Error(err)
		}
	}
	sockets[1].Close()
	if log, err := os.ReadFile(filepath.Join(c.dir, "access.log")); err != nil || strings.Contains(string(log), operator.Token) ||
		!strings.Contains(string(log), c.Nodes[0]) || !strings.Contains(string(log), c.Nodes[1]) {
		t.Errorf("the access log should name both nodes and no token: %v\n%s", err, log)
	}
}
