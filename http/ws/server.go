// Package ws serves the WebSocket at /ws/chat.
//
// An idle socket has one goroutine, which waits for the client's frames. Events
// are written by whichever goroutine publishes them, straight into the kernel's
// buffer. Only while that buffer is full, or the socket has to catch up, does it
// get a second goroutine that can afford to wait.
package ws

import (
	"bufio"
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/budget"
	"github.com/larkpal/larkpal/http/limit"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/live"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const (
	readBuffer  = 16  // a frame's header; its payload is read past the buffer
	writeBuffer = 128 // any control frame, whole
)

// Config is what a Server is made of. Only Metrics may be nil.
type Config struct {
	Hub    *hub.Hub
	Runs   *run.Manager
	Auth   *auth.Authority
	Limits *limit.Limiter
	Budget *budget.Budget
	Live   *live.Feed
	// OriginAllowed says whether the page behind a request may open a socket.
	OriginAllowed func(*http.Request) bool
	// PingInterval is also how long a client may read nothing. It may send nothing for twice as long.
	PingInterval time.Duration
	Log          *slog.Logger
	Metrics      prometheus.Registerer
}

// Server owns a node's sockets.
type Server struct {
	Config
	metrics api.ConnectionMetrics
	ctx     context.Context // ends when Close has waited long enough
	stop    context.CancelFunc
	readers sync.WaitGroup

	stopWatching func()

	mu      sync.Mutex
	sockets map[*socket]struct{} // nil once closed
}

// New returns a Server, which must be closed.
func New(cfg Config) *Server {
	s := &Server{Config: cfg, metrics: api.NewConnectionMetrics(cfg.Metrics, "websocket"), sockets: map[*socket]struct{}{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.stopWatching = cfg.Auth.OnRevocation(s.closeRevoked)
	return s
}

func (s *Server) closeRevoked() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for so := range s.sockets {
		so.closeIfRevoked()
	}
}

// Close tells every client to resume elsewhere. Those that have not left when ctx ends are cut off.
func (s *Server) Close(ctx context.Context) {
	s.stopWatching()
	s.mu.Lock()
	sockets := s.sockets
	s.sockets = nil
	s.mu.Unlock()
	for so := range sockets {
		so.close(protocol.CloseResume, reasonResume)
	}
	defer s.stop()
	defer context.AfterFunc(ctx, func() {
		s.stop()
		for so := range sockets {
			so.Close()
		}
	})()
	s.readers.Wait()
}

// Upgrade turns a request into a socket and returns, so that the request's memory is freed.
func (s *Server) Upgrade(w http.ResponseWriter, r *http.Request) error {
	so, err := s.admit(r, w.Header())
	if err != nil {
		return err
	}
	if so.ws, err = websocket.Accept(upgrader{w, so}, r, &websocket.AcceptOptions{InsecureSkipVerify: true}); err != nil {
		so.sub.Close()
		return nil // Accept has answered
	}
	so.start()

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sockets == nil {
		so.close(protocol.CloseResume, reasonResume)
		go so.serve() // it ends with the close handshake, which is bounded
		return nil
	}
	s.sockets[so] = struct{}{}
	s.readers.Go(so.serve)
	so.closeIfRevoked() // since admit looked
	return nil
}

// admit does all that can refuse a request while an HTTP error can still say why.
func (s *Server) admit(r *http.Request, answer http.Header) (*socket, error) {
	if !s.OriginAllowed(r) {
		return nil, protocol.Errorf(protocol.CodeForbidden, "this origin is not in LARKPAL_ALLOWED_ORIGINS")
	}
	caller, err := s.Auth.Verify(auth.StreamToken(r))
	if err == nil {
		err = s.Limits.Admit(r.Context(), caller, answer)
	}
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		return nil, protocol.Errorf(protocol.CodeInvalid, "this is a WebSocket; a proxy in between must pass on the Upgrade and Connection headers")
	}
	query := r.URL.Query()
	// Clones, or the socket would keep the whole request line alive.
	scope := hub.Scope{Conversation: strings.Clone(query.Get("conversation_id"))}
	channel := cmp.Or(strings.Clone(query.Get("channel")), run.DefaultChannel)
	if err := s.Runs.CheckWatch(r.Context(), caller.User(), scope, channel); err != nil {
		return nil, err
	}
	so := newSocket(s, caller, channel, scope.Conversation)
	if so.sub, err = s.Hub.Subscribe(r.Context(), caller.User(), channel, so); err != nil {
		return nil, err
	}
	if err := so.sub.Follow(scope, query.Get("cursor")); err != nil {
		so.sub.Close()
		return nil, err
	}
	return so, nil
}

func (s *Server) forget(so *socket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sockets, so)
}

// upgrader gives the WebSocket library the socket in place of the connection,
// and small buffers in place of the HTTP server's.
type upgrader struct {
	http.ResponseWriter
	socket *socket
}

func (u upgrader) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(u.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	u.socket.attach(conn)
	reader := buffers.Reader
	if reader.Buffered() == 0 {
		reader = bufio.NewReaderSize(conn, readBuffer)
	}
	return u.socket, bufio.NewReadWriter(reader, bufio.NewWriterSize(u.socket, writeBuffer)), nil
}
