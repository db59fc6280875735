package feishutest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/coder/websocket"
	"google.golang.org/protobuf/encoding/protowire"
)

// FragmentBytes is the most of an event that one frame holds.
const FragmentBytes = 64 << 10

// socket is one long connection.
type socket struct {
	conn *websocket.Conn
	acks sync.Map // by message_id, a channel for the payload of its ack
}

// Connections counts the app's long connections.
func (s *Server) Connections() int { return len(s.connected()) }

// SetOffline cuts the long connections and refuses new ones, or ends that.
func (s *Server) SetOffline(offline bool) {
	var cut []*socket
	s.locked(func() {
		if s.offline = offline; offline {
			cut, s.sockets = s.sockets, nil
		}
	})
	for _, socket := range cut {
		_ = socket.conn.CloseNow()
	}
}

func (s *Server) connected() (sockets []*socket) {
	s.locked(func() { sockets = slices.Clone(s.sockets) })
	return sockets
}

func (s *Server) discover(w http.ResponseWriter, r *http.Request) {
	var app struct{ AppID, AppSecret string }
	var offline bool
	s.locked(func() { offline = s.offline })
	switch {
	case json.NewDecoder(r.Body).Decode(&app) != nil, app.AppID != AppID, app.AppSecret != AppSecret:
		writeJSON(w, http.StatusOK, object{"code": 1000040345, "msg": "app_id or app_secret is invalid"})
	case offline:
		writeJSON(w, http.StatusOK, object{"code": 1, "msg": "system busy"})
	default:
		writeJSON(w, http.StatusOK, object{"code": 0, "data": object{
			"URL":          strings.Replace(s.URL, "http", "ws", 1) + "/ws?service_id=1&device_id=" + newID(""),
			"ClientConfig": object{"ReconnectCount": -1, "ReconnectInterval": 1, "ReconnectNonce": 0, "PingInterval": 60},
		}})
	}
}

func (s *Server) connect(w http.ResponseWriter, r *http.Request) {
	own := new(socket)
	var err error
	s.locked(func() { // so that the connection counts as soon as the app can know of it
		if own.conn, err = websocket.Accept(w, r, nil); err == nil {
			s.sockets = append(s.sockets, own)
		}
	})
	if err != nil {
		return
	}
	conn := own.conn
	defer conn.CloseNow() //nolint:errcheck // the peer may have gone first
	conn.SetReadLimit(1 << 20)
	defer s.locked(func() { s.sockets = slices.DeleteFunc(s.sockets, func(other *socket) bool { return other == own }) })
	for {
		_, message, err := conn.Read(s.ctx)
		if err != nil {
			return
		}
		f := decodeFrame(message)
		if f.headers["type"] == "ping" {
			_ = conn.Write(s.ctx, websocket.MessageBinary, frame{headers: map[string]string{"type": "pong"}}.encode())
		} else if ack, ok := own.acks.LoadAndDelete(f.headers["message_id"]); ok {
			ack.(chan []byte) <- f.payload
		}
	}
}

// push returns the data of an event's ack.
func (s *socket) push(ctx context.Context, payload []byte) ([]byte, error) {
	id, acked := newID(""), make(chan []byte, 1)
	s.acks.Store(id, acked)
	defer s.acks.Delete(id)
	fragments := slices.Collect(slices.Chunk(payload, FragmentBytes))
	for seq, fragment := range slices.Backward(fragments) { // no order is promised
		headers := map[string]string{"type": "event", "message_id": id, "sum": encode(len(fragments)), "seq": encode(seq)}
		if err := s.conn.Write(ctx, websocket.MessageBinary, frame{true, headers, fragment}.encode()); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	select {
	case payload := <-acked:
		var ack struct {
			Code int
			Data []byte
		}
		if err := json.Unmarshal(payload, &ack); err != nil || ack.Code != http.StatusOK {
			return nil, fmt.Errorf("the event was refused: %s", payload)
		}
		return ack.Data, nil
	case <-ctx.Done():
		return nil, errors.New("the event was not acknowledged in time")
	}
}

// frame is the protobuf message of a long connection.
type frame struct {
	isData  bool
	headers map[string]string
	payload []byte
}

const (
	headersField = 5
	payloadField = 8
)

func (f frame) encode() (b []byte) {
	for i, required := range []uint64{1, 1, 1, protowire.EncodeBool(f.isData)} { // SeqID, LogID, service and method
		b = protowire.AppendVarint(protowire.AppendTag(b, protowire.Number(i+1), protowire.VarintType), required)
	}
	for key, value := range f.headers {
		b = appendField(b, headersField, appendField(appendField(nil, 1, []byte(key)), 2, []byte(value)))
	}
	return appendField(b, payloadField, f.payload)
}

func appendField(b []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, number, protowire.BytesType), value)
}

func decodeFrame(b []byte) frame {
	fields := bytesFields(b)
	f := frame{headers: map[string]string{}, payload: slices.Concat(fields[payloadField]...)}
	for _, header := range fields[headersField] {
		pair := bytesFields(header)
		f.headers[string(slices.Concat(pair[1]...))] = string(slices.Concat(pair[2]...))
	}
	return f
}

// bytesFields returns a message's fields that have a length, by number.
func bytesFields(b []byte) map[protowire.Number][][]byte {
	fields := map[protowire.Number][][]byte{}
	for {
		number, kind, size := protowire.ConsumeField(b)
		if size < 0 {
			return fields
		}
		if kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(b[protowire.SizeTag(number):])
			fields[number] = append(fields[number], value)
		}
		b = b[size:]
	}
}
