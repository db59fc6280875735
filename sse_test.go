package larkpal_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/larkpal/larkpal/http/chattest"
)

// Publishers write to a stream's connection themselves, so they must frame it as net/http does.
// A default nginx asks with HTTP/1.0.
func TestEventStreamIsWellFormedInEachHTTPVersion(t *testing.T) {
	t.Parallel()
	field := regexp.MustCompile(`^(|: ping|id: \S+|event: \S+)$`)
	for _, version := range []string{"HTTP/1.0", "HTTP/1.1"} {
		model := make(puppet)
		n := start(t, model.play, "LARKPAL_FLUSH_INTERVAL", "0")
		conn, err := net.Dial("tcp", strings.TrimPrefix(n.URL, "http://"))
		must(t, err)
		defer conn.Close()
		must(t, conn.SetDeadline(time.Now().Add(chattest.Patience)))
		const prompt = `{"prompt": "go"}`
		fmt.Fprintf(conn, "POST /api/chat/stream %s\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", version, n.User("alice").Token, len(prompt), prompt)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		must(t, err)
		defer response.Body.Close()

		// One piece is too long for a publisher, and those after it are more than the kernel takes.
		pieces := slices.Concat([]string{"一", "two", strings.Repeat("3", 40<<10)}, slices.Repeat([]string{strings.Repeat("4", 30<<10)}, 200), []string{"五", ""})
		for _, piece := range pieces {
			time.Sleep(2 * time.Millisecond) // for the handler to be waiting, though it need not be
			model.say(t, piece)
		}
		body, err := io.ReadAll(response.Body)
		must(t, err)
		var text strings.Builder
		for line := range strings.SplitSeq(string(body), "\n") {
			var delta struct{ Text string }
			if data, ok := strings.CutPrefix(line, "data: "); ok {
				must(t, json.Unmarshal([]byte(data), &delta))
			} else if !field.MatchString(line) {
				t.Errorf("%s: a line is %.100q", version, line)
			}
			text.WriteString(delta.Text)
		}
		equal(t, version+": the text", text.String(), strings.Join(pieces, ""))
		equal(t, version+": ends", strings.Count(string(body), "event: done\n"), 1)
	}
}
