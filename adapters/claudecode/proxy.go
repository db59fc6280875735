package claudecode

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"
)

const (
	keyHeader    = "X-Api-Key"
	maxErrorBody = 64 << 10
)

// proxy is the Messages API on loopback. It swaps a process's token for the real key.
type proxy struct {
	url       string
	server    *http.Server
	served    sync.WaitGroup
	transport *http.Transport
	forward   *httputil.ReverseProxy
	admitted  sync.Map // token → context.Context, which ends with the run
}

func newProxy(upstream *url.URL, key string, log *slog.Logger) (*proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &proxy{url: "http://" + listener.Addr().String(), transport: http.DefaultTransport.(*http.Transport).Clone()}
	p.transport.MaxIdleConnsPerHost = p.transport.MaxIdleConns
	quiet := slog.NewLogLogger(log.Handler(), slog.LevelDebug)
	p.forward = &httputil.ReverseProxy{
		Transport: p.transport, ErrorLog: quiet,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(upstream)
			r.Out.Header.Set(keyHeader, key)
			r.Out.Header.Del("Accept-Encoding") // so that redact reads plain text
		},
		ModifyResponse: func(r *http.Response) error { return redact(r, key) },
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				log.Warn("the model's API cannot be reached", "error", err)
			}
			w.WriteHeader(http.StatusBadGateway)
		},
	}
	routes := http.NewServeMux()
	routes.Handle("POST /v1/messages", p)
	routes.Handle("POST /v1/messages/count_tokens", p)
	p.server = &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, ErrorLog: quiet}
	p.served.Go(func() {
		if err := p.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the model proxy has stopped", "error", err)
		}
	})
	return p, nil
}

// admit lets a token through until revoke, which also ends its requests.
func (p *proxy) admit(token string) (revoke func()) {
	ctx, cancel := context.WithCancel(context.Background())
	p.admitted.Store(token, ctx)
	return func() {
		p.admitted.Delete(token)
		cancel()
	}
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	admission, ok := p.admitted.Load(r.Header.Get(keyHeader))
	if !ok {
		http.Error(w, "this token belongs to no run", http.StatusUnauthorized)
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(admission.(context.Context), cancel)()
	// Otherwise the first byte of the answer closes the request's body under the transport.
	_ = http.NewResponseController(w).EnableFullDuplex()
	p.forward.ServeHTTP(w, r.WithContext(ctx))
}

// redact takes the key out of an error. Some gateways quote it, and the user sees what they say.
func redact(r *http.Response, key string) error {
	if r.StatusCode < http.StatusBadRequest {
		return nil
	}
	defer r.Body.Close()
	body, err := io.ReadAll(io.LimitReader(r.Body, maxErrorBody))
	r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(key), []byte("[key]"))))
	r.Header.Del("Content-Length")
	return err
}

func (p *proxy) close() error {
	defer p.transport.CloseIdleConnections()
	defer p.served.Wait()
	return p.server.Close()
}
