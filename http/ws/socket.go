package ws

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

const (
	reasonResume = "resume"

	// A client may send frameBurst frames at once, and then one in each framePause.
	// Prompts that are accepted do not count, since they have rate limits of their own.
	frameBurst = 5000
	framePause = 10 * time.Millisecond
)

// socket is one client. It is also the net.Conn that the WebSocket library
// sees, so that the library's control frames join the same queue as events.
type socket struct {
	net.Conn

	server       *Server
	caller       auth.Caller
	channel      string
	conversation string // what it was narrowed to, if anything
	ws           *websocket.Conn
	sub          *hub.Subscription
	stopLive     func()        // set while it watches the dashboard
	paidUntil    time.Duration // since opened: when its frames so far would have been in pace

	opened  time.Time
	heard   atomic.Int64   // when the client last showed life, as a time.Duration since opened
	helpers sync.WaitGroup // the pump and the closer; added to under mu, and never once ended is set

	mu       sync.Mutex
	fd       int32 // the connection's, while hasFD
	hasFD    bool
	clock    *time.Timer
	nextPing time.Duration // since opened
	queue    []byte        // for the pump to write
	replies  int           // bytes of replies in queue
	pumping  bool          // the pump, or the handshake, owns the connection and the subscription
	unread   bool          // the subscription may have more
	closing  bool          // no more data frames
	ended    bool          // no more helpers
}

func newSocket(s *Server, caller auth.Caller, channel, conversation string) *socket {
	return &socket{server: s, caller: caller, channel: channel, conversation: conversation, opened: time.Now(), pumping: true}
}

// start greets the client and lets events flow.
func (so *socket) start() {
	so.ws.SetReadLimit(-1) // take has its own, with a better answer
	so.mu.Lock()
	so.pumping, so.nextPing = false, so.server.PingInterval
	so.writeLocked(appendFrame(nil, protocol.EstablishedFrame(protocol.NewID(protocol.SocketPrefix), time.Now())))
	so.clock = time.AfterFunc(min(so.nextPing, time.Until(so.caller.Until)), so.tick)
	so.mu.Unlock()
	so.Wake()
}

// serve is the socket's one lasting goroutine. It outlives the others.
func (so *socket) serve() {
	so.server.metrics.Open.Inc()
	defer so.end()
	for {
		_, frame, err := so.ws.Reader(context.Background())
		if err != nil {
			return
		}
		// A frame is handled on a stack of its own, so that this one stays small.
		handled := make(chan bool)
		go func() { handled <- so.take(frame) }()
		if !<-handled {
			return
		}
	}
}

// take reads and handles one frame, and reports whether more can follow.
func (so *socket) take(frame io.Reader) bool {
	so.server.Budget.AwaitFrame(so.caller.User())
	claim := so.server.Budget.Claim(so.caller.User())
	defer claim.Release()
	data, err := claim.ReadAll(io.LimitReader(frame, api.MaxChatBody+1))
	switch noRoom, refused := errors.AsType[*protocol.Error](err); {
	case refused:
		so.dismiss(websocket.StatusTryAgainLater, noRoom)
	case err != nil:
	case len(data) > api.MaxChatBody:
		so.dismiss(websocket.StatusMessageTooBig, protocol.TooLarge("a frame", api.MaxChatBody))
	case !so.inPace():
		so.dismiss(websocket.StatusPolicyViolation, protocol.Errorf(protocol.CodeTooMany, "a socket can send at most %d frames a second", int(time.Second/framePause)))
	default:
		so.hear()
		so.handle(data)
		return true
	}
	return false
}

// inPace counts a frame.
func (so *socket) inPace() bool {
	age := time.Since(so.opened)
	so.paidUntil = max(so.paidUntil, age) + framePause
	return so.paidUntil-age <= frameBurst*framePause
}

func (so *socket) dismiss(code websocket.StatusCode, refusal *protocol.Error) {
	so.reply(protocol.RefusalFrame("", refusal))
	so.close(code, refusal.Message)
}

func (so *socket) hear() { so.heard.Store(int64(time.Since(so.opened))) }

func (so *socket) end() {
	so.watchLive(false)
	so.sub.Close()
	so.mu.Lock()
	handshaking := so.closing
	so.closing, so.ended = true, true
	so.clock.Stop()
	so.mu.Unlock()
	if !handshaking {
		so.ws.CloseNow() //nolint:errcheck // it is usually closed already
	}
	so.helpers.Wait()
	so.Close()
	so.server.forget(so)
	so.server.metrics.Open.Dec()
}

// tick pings, and closes a socket that has gone silent or whose token has expired.
func (so *socket) tick() {
	interval, age := so.server.PingInterval, time.Since(so.opened)
	silentAt, expiresIn := time.Duration(so.heard.Load())+2*interval, time.Until(so.caller.Until)
	so.mu.Lock()
	defer so.mu.Unlock()
	switch {
	case so.closing:
	case expiresIn <= 0:
		so.closeLocked(protocol.CloseTokenExpired, "token expired")
	case age >= silentAt:
		so.closeLocked(protocol.CloseResume, reasonResume)
	default:
		if age >= so.nextPing {
			so.nextPing = age + interval
			so.replyLocked(appendFrame(nil, protocol.PingFrame(time.Now())))
		}
		so.clock.Reset(min(so.nextPing-age, silentAt-age, expiresIn))
	}
}

func (so *socket) closeIfRevoked() {
	if so.server.Auth.Revoked(so.caller) {
		so.close(protocol.CloseTokenExpired, "token revoked")
	}
}

// close begins the close handshake. It does not wait, and only the first call counts.
func (so *socket) close(code websocket.StatusCode, reason string) {
	so.mu.Lock()
	defer so.mu.Unlock()
	so.closeLocked(code, reason)
}

func (so *socket) closeLocked(code websocket.StatusCode, reason string) {
	if so.closing {
		return
	}
	so.closing = true
	so.helpers.Go(func() {
		so.sub.Close()
		so.setSendBuffer(closingSendBuffer)
		_ = so.ws.Close(code, reason) // a client that does not answer is cut off, which is all that we want
	})
}
