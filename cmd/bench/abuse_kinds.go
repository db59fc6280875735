package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
)

// abuse is one way to misuse a node.
type abuse struct {
	name        string
	connections int
	// prepare returns what each connection does.
	prepare func(abuser person) attempt
}

// attempt opens a connection that lasts as long as ctx, counts what it tries there, and returns when the node hangs up.
type attempt func(ctx context.Context, count *atomic.Int64)

const unfinishedHeader = "GET /healthz HTTP/1.1\r\nHost: x\r\nX-Slow: "

// connectionFlood has more connections than may be anonymous. New ones must then wait, so it has no target for delay.
const connectionFlood = "connection-flood"

var abuses = []abuse{
	{"none", 0, func(person) attempt { return nil }},
	{"slow-headers", 8000, func(p person) attempt { return p.stall(unfinishedHeader) }},
	{"slow-large-headers", 8000, func(p person) attempt { return p.stall(unfinishedHeader + strings.Repeat("x", 30<<10)) }},
	{connectionFlood, 12_000, func(p person) attempt { return p.stall(unfinishedHeader) }},
	{"slow-large-bodies", 64, func(p person) attempt { return p.stall(rawPrompt(p.token, strings.Repeat(" ", 16<<20))[:15<<20]) }},
	{"never-reading", 200, func(p person) attempt { return p.neverRead }},
	{"wrong-tokens", 64, func(p person) attempt { return p.flood(rawPrompt("wrong", "{}")) }},
	{"prompts", 64, func(p person) attempt { return p.flood(rawPrompt(p.token, fmt.Sprintf(`{"prompt": %q}`, shortTurn))) }},
	{"deep-json", 16, func(p person) attempt { return p.flood(rawPrompt(p.token, strings.Repeat(`{"a":`, 500_000))) }},
	{"large-json", 16, func(p person) attempt { return p.flood(rawPrompt(p.token, `{"a": "`+strings.Repeat("x", 2<<20)+`"}`)) }},
	{"frames", 16, func(p person) attempt { return p.floodFrames }},
}

func rawPrompt(token, body string) string {
	return fmt.Sprintf("POST /api/chat/stream HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", token, len(body), body)
}

// overTCP returns an attempt that has a bare connection.
func (p person) overTCP(use func(net.Conn, *atomic.Int64)) attempt {
	return func(ctx context.Context, count *atomic.Int64) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(p.address, "http://"))
		if err != nil {
			count.Add(1)
			return
		}
		_ = conn.(*net.TCPConn).SetLinger(0) // or the ports would run out
		context.AfterFunc(ctx, func() { conn.Close() })
		use(conn, count)
	}
}

// stall sends the start of a request, and no more.
func (p person) stall(start string) attempt {
	data := []byte(start)
	return p.overTCP(func(conn net.Conn, count *atomic.Int64) {
		count.Add(1)
		if _, err := conn.Write(data); err == nil {
			_, _ = conn.Read(make([]byte, 1))
		}
	})
}

// flood sends a request again as soon as it is answered, whatever the answer.
func (p person) flood(request string) attempt {
	data := []byte(request)
	return p.overTCP(func(conn net.Conn, count *atomic.Int64) {
		for answers := bufio.NewReader(conn); count.Add(1) < maxAttempts; {
			if _, err := conn.Write(data); err != nil {
				return
			}
			answer, err := http.ReadResponse(answers, nil)
			if err != nil {
				return
			}
			_, _ = io.Copy(io.Discard, answer.Body)
			answer.Body.Close()
		}
	})
}

// neverRead asks for an answer of 200 KB, which all of the user's sockets get, and reads nothing.
func (p person) neverRead(ctx context.Context, count *atomic.Int64) {
	count.Add(1)
	if s, err := p.dial(ctx, ""); err == nil && s.send("", order{Chunks: 100, Tokens: 500}.String()) == nil {
		<-ctx.Done()
	}
}

func (p person) floodFrames(ctx context.Context, count *atomic.Int64) {
	s, err := p.dial(ctx, "")
	for count.Add(1) < maxAttempts && err == nil {
		err = s.write(`{"type":"pong"}`)
	}
}
