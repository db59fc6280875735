package openai

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode/utf8"

	"github.com/larkpal/larkpal/protocol"
)

const typicalEvent = `data: {"id":"chatcmpl-0123456789abcdef","object":"chat.completion.chunk","created":1798972800,"model":"some-model",` +
	`"choices":[{"index":0,"delta":{"content":"你好"},"logprobs":null,"finish_reason":null}],"usage":null}` + "\n\n"

// transcript writes down all that a Receiver is given.
type transcript struct{ strings.Builder }

func (t *transcript) Text(delta string)     { t.WriteString(delta) }
func (t *transcript) Thinking(delta string) { t.WriteString(delta) }

func (t *transcript) Call(id, name string) func(string) {
	t.WriteString("<" + id + " " + name + ">")
	return t.Text
}

func decodeAll(tb testing.TB, body io.Reader) (written string, d *decoder, f *failure) {
	_, dog := watch(tb.Context(), time.Minute)
	defer dog.stop()
	var to transcript
	d = &decoder{to: &to}
	f = d.read(body, dog)
	return to.String(), d, f
}

func FuzzDecoder(f *testing.F) {
	f.Add(typicalEvent + `data:{"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":1}}` + "\r\n\r\ndata: [DONE]\n\n")
	f.Add(`data: {"choices":[{"delta":{"reasoning":"a","tool_calls":[{"index":0,"id":"a","function":{"arguments":"{"}},{"function":{"name":"f"}}]},"finish_reason":"length"}]}`)
	f.Add(": keep-alive\n\nerror: {\"code\":500,\"message\":\"context size\"}\n")
	f.Add(`data: {"error":{"code":"x","type":1,"message":null}}`)
	f.Add("{\n\"error\": \"no\"}\n<html>")
	f.Fuzz(func(t *testing.T, body string) {
		written, d, failed := decodeAll(t, strings.NewReader(body))
		if failed == nil && !d.finished {
			t.Error("a stream without a finish reason succeeded")
		}
		if failed != nil && (failed.code < protocol.CodeModelNotFound || failed.code > protocol.CodeModelParameters) {
			t.Errorf("code = %d", failed.code)
		}
		if !utf8.ValidString(written) || written != "" && !d.started {
			t.Errorf("wrote %q; started = %v", written, d.started)
		}
		again, _, failedAgain := decodeAll(t, iotest.OneByteReader(strings.NewReader(body)))
		if again != written || (failedAgain == nil) != (failed == nil) {
			t.Errorf("byte by byte it gives %q, but at once %q", again, written)
		}
	})
}

func BenchmarkDecoder(b *testing.B) {
	const events = 1000
	body := strings.Repeat(typicalEvent, events)
	b.ReportAllocs()
	for b.Loop() {
		decodeAll(b, strings.NewReader(body))
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*events), "ns/token")
}
