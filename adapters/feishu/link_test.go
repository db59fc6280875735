package feishu_test

import (
	"io"
	"net"
	"net/url"
	"sync"
	"testing"
)

// link is one node's way to a server, which can be cut.
type link struct {
	url string

	mu    sync.Mutex
	isCut bool
	conns []net.Conn
}

func newLink(t *testing.T, address string) *link {
	target, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	own := *target
	own.Host = listener.Addr().String()
	l := &link{url: own.String()}
	t.Cleanup(func() {
		listener.Close()
		l.cut(true)
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			l.join(client, target.Host)
		}
	}()
	return l
}

func (l *link) join(client net.Conn, host string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isCut {
		client.Close()
		return
	}
	server, err := net.Dial("tcp", host)
	if err != nil {
		client.Close()
		return
	}
	l.conns = append(l.conns, client, server)
	for to, from := range map[net.Conn]net.Conn{client: server, server: client} {
		go func() {
			defer to.Close()
			_, _ = io.Copy(to, from)
		}()
	}
}

func (l *link) cut(cut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isCut = cut; cut {
		for _, conn := range l.conns {
			conn.Close()
		}
	}
}
