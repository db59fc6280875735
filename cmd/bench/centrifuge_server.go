package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/centrifugal/centrifuge"
	"github.com/golang-jwt/jwt/v5"
)

// The history that a reader could recover from.
const (
	historySize = 1000
	historyTTL  = 5 * time.Minute
)

// answerFunc produces the tokens that answer a prompt.
type answerFunc func(ctx context.Context, prompt string, emit func(token string) error) error

// centrifugeServer is the least that streams answers to a user's devices with centrifuge.
type centrifugeServer struct {
	node    *centrifuge.Node
	batch   time.Duration
	answer  answerFunc
	answers sync.WaitGroup
}

func newCentrifuge(spec Spec, tokens *generator) (serveFunc, error) {
	node, err := centrifuge.New(centrifuge.Config{
		LogLevel:   centrifuge.LogLevelWarn,
		LogHandler: func(e centrifuge.LogEntry) { slog.Warn("centrifuge", "message", e.Message, "fields", e.Fields) },
	})
	if err != nil {
		return nil, err
	}
	if spec.RedisURL != "" {
		if err := useRedis(node, spec.RedisURL); err != nil {
			return nil, err
		}
	}
	s := &centrifugeServer{node: node, batch: spec.Batch, answer: tokens.answer}
	if spec.ModelURL != "" {
		s.answer = modelClient{spec.ModelURL}.answer
	}
	node.OnConnecting(s.connect)
	return s.serve, node.Run()
}

func useRedis(node *centrifuge.Node, url string) error {
	shard, err := centrifuge.NewRedisShard(node, centrifuge.RedisShardConfig{Address: url})
	if err != nil {
		return err
	}
	broker, err := centrifuge.NewRedisBroker(node, centrifuge.RedisBrokerConfig{Shards: []*centrifuge.RedisShard{shard}})
	if err != nil {
		return err
	}
	node.SetBroker(broker)
	return nil
}

func (s *centrifugeServer) tuned() bool { return s.batch > 0 }

func (s *centrifugeServer) serve(ctx context.Context, listener net.Listener) error {
	var sockets centrifuge.WebsocketConfig
	if s.tuned() {
		sockets = centrifuge.WebsocketConfig{ReadBufferSize: 512, UseWriteBufferPool: true, ProcessCommandsOffReadLoop: true}
	}
	routes := http.NewServeMux()
	routes.Handle("/websocket", centrifuge.NewWebsocketHandler(s.node, sockets))
	routes.Handle("/sse", centrifuge.NewSSEHandler(s.node, centrifuge.SSEConfig{}))
	routes.Handle("/emulation", centrifuge.NewEmulationHandler(s.node, centrifuge.EmulationConfig{}))
	routes.HandleFunc("POST /prompt", func(w http.ResponseWriter, r *http.Request) { s.accept(ctx, w, r) })

	err := serveHTTP(ctx, listener, routes)
	s.answers.Wait()
	return errors.Join(err, s.node.Shutdown(context.WithoutCancel(ctx)))
}

func (s *centrifugeServer) connect(_ context.Context, e centrifuge.ConnectEvent) (centrifuge.ConnectReply, error) {
	claims, err := verifyToken(e.Token)
	if err != nil {
		return centrifuge.ConnectReply{}, centrifuge.DisconnectInvalidToken
	}
	reply := centrifuge.ConnectReply{
		Credentials:   &centrifuge.Credentials{UserID: claims.Subject, ExpireAt: claims.ExpiresAt.Unix()},
		Subscriptions: map[string]centrifuge.SubscribeOptions{claims.Subject: {EnableRecovery: true}},
	}
	if s.tuned() {
		reply.WriteDelay, reply.WriteWithTimer, reply.MaxMessagesInFrame = s.batch, true, -1
		reply.ReplyWithoutQueue = !e.Transport.Emulation() // over SSE, an unqueued connect reply blocks for ever
	}
	return reply, nil
}

// accept starts an answer that outlives the request, but not ctx.
func (s *centrifugeServer) accept(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	claims, err := verifyToken(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}
	var prompt string
	if err := json.NewDecoder(r.Body).Decode(&prompt); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.answers.Go(func() {
		if err := s.stream(ctx, claims.Subject, prompt); err != nil && ctx.Err() == nil {
			slog.Error("publish the end of an answer", "error", err)
		}
	})
}

// stream publishes an answer. If that fails, the status at its end says why.
func (s *centrifugeServer) stream(ctx context.Context, channel, prompt string) error {
	type payload struct {
		Delta  string `json:"delta,omitempty"`
		Status string `json:"status,omitempty"`
	}
	history := centrifuge.WithHistory(historySize, historyTTL)
	publish := func(p payload) error {
		data, err := json.Marshal(p)
		if err != nil {
			return err
		}
		_, err = s.node.Publish(channel, data, history)
		return err
	}
	if err := s.answer(ctx, prompt, func(token string) error { return publish(payload{Delta: token}) }); err != nil {
		return publish(payload{Status: err.Error()})
	}
	return publish(payload{Status: statusCompleted})
}

func verifyToken(token string) (jwt.RegisteredClaims, error) {
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return []byte(secret), nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired())
	return claims, err
}
