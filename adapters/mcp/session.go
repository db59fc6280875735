package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/mcpserver"
	"github.com/larkpal/larkpal/protocol"
)

// Bounds on a server's list of tools, which may be paged without end.
const (
	maxTools     = 1000
	maxListBytes = 4 << 20
)

// session is one connection to a server. It implements [mcpserver.Connection].
type session struct {
	peer     *sdk.ClientSession
	life     context.Context // ends at Close
	cancel   context.CancelFunc
	ended    chan struct{} // closed when either side has hung up
	progress sync.Map      // a func(protocol.Progress) for each call's token
}

// connect returns a session that lasts no longer than ctx, which therefore cannot have a deadline.
func connect(ctx context.Context, transport sdk.Transport) (_ *session, err error) {
	s := &session{ended: make(chan struct{})}
	s.life, s.cancel = context.WithCancel(ctx)
	client := sdk.NewClient(
		&sdk.Implementation{Name: "larkpal", Version: "1"},
		&sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}, ProgressNotificationHandler: s.notified},
	)
	client.AddSendingMiddleware(uncached)
	if s.peer, err = client.Connect(s.life, transport, nil); err != nil {
		s.cancel()
		return nil, errors.New(withoutURLs(err.Error()))
	}
	go func() {
		defer close(s.ended)
		_ = s.peer.Wait() // the calls that it cut short tell why
	}()
	return s, nil
}

// uncached keeps the SDK from answering a listing with an earlier one.
func uncached(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if listed, ok := result.(*sdk.ListToolsResult); ok && listed != nil {
			listed.TTLMs = 0
		}
		return result, err
	}
}

func (s *session) notified(_ context.Context, n *sdk.ProgressNotificationClientRequest) {
	token, _ := n.Params.ProgressToken.(string)
	if report, ok := s.progress.Load(token); ok {
		report.(func(protocol.Progress))(protocol.Progress{Done: n.Params.Progress, Total: n.Params.Total, Message: n.Params.Message})
	}
}

func (s *session) Close() {
	_ = s.peer.Close() // it fails when the server has gone, which is just as good
	s.cancel()
	<-s.ended
}

// Tools reads all pages. Of tools with one name, it keeps the first.
func (s *session) Tools(ctx context.Context) ([]mcpserver.Tool, error) {
	var tools []mcpserver.Tool
	seen, count, size := map[string]bool{}, 0, 0
	for listed, err := range s.peer.Tools(ctx, nil) {
		if err != nil {
			return nil, errors.New(withoutURLs(err.Error()))
		}
		hints := cmp.Or(listed.Annotations, new(sdk.ToolAnnotations))
		t := mcpserver.Tool{
			Name: listed.Name, Description: listed.Description, Parameters: parameters(listed.InputSchema),
			ReadOnly: hints.ReadOnlyHint, Idempotent: hints.ReadOnlyHint || hints.IdempotentHint,
		}
		if count, size = count+1, size+len(t.Name)+len(t.Description)+len(t.Parameters); count > maxTools || size > maxListBytes {
			return nil, fmt.Errorf("it lists more than %d tools, or more than %d MiB", maxTools, maxListBytes>>20)
		}
		if !seen[t.Name] {
			seen[t.Name], tools = true, append(tools, t)
		}
	}
	return tools, nil
}

// Call never sends a call twice, since a tool whose answer was lost may have acted.
func (s *session) Call(ctx context.Context, name string, arguments json.RawMessage) (mcpserver.Result, error) {
	select {
	case <-s.ended:
		return mcpserver.Result{}, mcpserver.ErrSessionGone
	default:
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()

	params, token := &sdk.CallToolParams{Name: name, Arguments: arguments}, rand.Text()
	params.SetProgressToken(token)
	s.progress.Store(token, tool.Progress(ctx))
	defer s.progress.Delete(token)

	var turnedAway atomic.Bool
	result, err := s.peer.CallTool(context.WithValue(ctx, turnedAwayKey{}, &turnedAway), params)
	const rejectedByTransport = -32005 // made up by the SDK, not sent by a server
	switch answer, answered := errors.AsType[*jsonrpc.Error](err); {
	case err == nil:
		return newResult(result), nil
	case ctx.Err() != nil:
		return mcpserver.Result{}, ctx.Err()
	case turnedAway.Load():
		return mcpserver.Result{}, mcpserver.ErrSessionGone
	case answered && answer.Code != rejectedByTransport && !errors.Is(err, sdk.ErrConnectionClosed):
		return newResult(&sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: answer.Message}}}), nil
	}
	return mcpserver.Result{}, fmt.Errorf("%s; the tool may or may not have run", withoutURLs(err.Error()))
}

var anyURL = regexp.MustCompile(`https?://[^\s"]+`)

// withoutURLs cleans the SDK's errors. Servers take keys in every part of a URL.
func withoutURLs(text string) string { return anyURL.ReplaceAllString(text, "URL") }
