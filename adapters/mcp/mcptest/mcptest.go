// Package mcptest runs the reference MCP server, @modelcontextprotocol/server-everything, on any transport.
package mcptest

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/larkpal/larkpal/adapters/npmtest"
	"github.com/larkpal/larkpal/adapters/sandbox"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/hub/tool/mcpserver"
)

const everything = "@modelcontextprotocol/server-everything"

// Server is the reference server.
type Server struct {
	// Config is what to register.
	Config mcpserver.Config

	t      testing.TB
	argv   []string
	socket string
	stop   func()
}

// Start serves on loopback until the test ends. For stdio it starts nothing, since that is the client's job.
func Start(t testing.TB, transport string) *Server {
	t.Helper()
	script := filepath.Join(npmtest.Install(t, everything, "2026.8.31"), everything, "dist", "index.js")
	mode, path := transport, "/sse"
	if transport == mcpserver.HTTP {
		mode, path = "streamableHttp", "/mcp"
	}
	s := &Server{t: t, argv: []string{script, mode, rand.Text()}} // the last marks its processes
	if transport == mcpserver.Stdio {
		s.Config = mcpserver.Config{Command: "node", Args: s.argv}
		return s
	}

	// Given a port it would listen on every interface, so it gets a socket, behind a proxy.
	s.socket = filepath.Join(os.TempDir(), "mcp-"+s.argv[2])
	toSocket := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", s.socket)
	}}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "localhost" },
		ErrorLog:  log.New(io.Discard, "", 0),
		Transport: toSocket, ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	t.Cleanup(proxy.Close)
	s.Config.URL = proxy.URL + path
	s.listen()
	t.Cleanup(func() { s.stop() })
	return s
}

func (s *Server) listen() {
	s.t.Helper()
	ctx, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, "node", s.argv...)
	cmd.Env = []string{"PORT=" + s.socket}
	process, err := sandbox.Start(cmd)
	s.stop = func() {
		kill()
		_ = process.Wait() // it was killed
		os.Remove(s.socket)
	}
	npmtest.Require(s.t, err)
	chattest.Eventually(s.t, "the MCP server listens", func() bool {
		_, err := os.Stat(s.socket)
		return err == nil
	})
}

// Crash ends all sessions abruptly. A server that listens comes back.
func (s *Server) Crash() {
	s.t.Helper()
	if s.socket != "" {
		s.stop()
		s.listen()
		return
	}
	for _, pid := range s.Processes() {
		if process, err := os.FindProcess(pid); err == nil {
			_ = process.Kill() // it may have gone with the one before
		}
	}
	s.AwaitNoProcess()
}

// Processes returns the ids of this server's processes, and of the sandboxes around them.
func (s *Server) Processes() (pids []int) {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range commands {
		if command, _ := os.ReadFile(file); bytes.Contains(command, []byte(s.argv[2])) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// AwaitNoProcess waits until the server has none.
func (s *Server) AwaitNoProcess() {
	s.t.Helper()
	chattest.Eventually(s.t, "the MCP server's processes have gone", func() bool { return len(s.Processes()) == 0 })
}
