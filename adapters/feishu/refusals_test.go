package feishu_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/larkpal/larkpal/adapters/feishu/feishutest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// unknownCode is one that the bot has never heard of.
const unknownCode = 239999

// refuseSends refuses each message whose request has some text.
func (w *world) refuseSends(text string, code int) {
	w.lark.Intercept(func(c feishutest.Call) *feishutest.Refusal {
		if c.API == "send" && strings.Contains(c.Body, text) {
			return &feishutest.Refusal{Status: http.StatusBadRequest, Code: code}
		}
		return nil
	})
}

func TestPromptThatCannotBeRepliedToIsAnswered(t *testing.T) {
	w := start(t)
	for _, code := range []int{230019, 230050, 230054, 230071, 230072, 230111} {
		w.refuseSends("reply_in_thread", code)
		in := mention(ann, fmt.Sprint(code))
		in.Thread = "omt_1"
		w.lark.Say(in)
		w.final(group, fmt.Sprint("re: ", code))
	}
}

func TestUnknownRefusalOfContent(t *testing.T) {
	w := start(t)
	w.refuseSends("tenantKey", unknownCode)
	w.say(ann, "/status", "Feishu cannot show this")
}

func TestLastingRefusalIsTriedSeldomAndLosesNothing(t *testing.T) {
	t.Parallel()
	const second = 10 * time.Millisecond
	w := newWorld(t, feishutest.Config{Second: second})
	w.serve()
	w.refuseSends("", unknownCode)
	w.lark.Say(incoming{From: ann, Text: "/status"})
	const callsPerAttempt, attempts = 6, 8 // three forms, as a reply and alone
	chattest.Eventually(t, "many attempts", func() bool { return w.calls("send") >= callsPerAttempt*attempts })
	w.lark.Intercept(nil)
	w.final(direct(ann), "tenantKey")

	var sends []time.Time
	for _, call := range w.lark.Calls() {
		if call.API == "send" {
			sends = append(sends, call.At)
		}
	}
	if last := callsPerAttempt * attempts; sends[last].Sub(sends[last-1]) < 128*second {
		t.Errorf("the pause after %d refusals is %v", attempts, sends[last].Sub(sends[last-1]))
	}
}

func TestClosedChatIsGivenUp(t *testing.T) {
	w := start(t)
	codes := []int{230002, 230013, 230018, 230029, 230034, 230035, 230038, 230053, 230075, 232009}
	for i, code := range codes {
		w.refuseSends("", code)
		w.lark.Say(incoming{From: fmt.Sprint("ou_", code), Text: "/help"})
		chattest.Eventually(t, fmt.Sprint("the bot to give up at ", code), func() bool { return strings.Count(w.node.Log.String(), "is given up") > i })
	}
	if n := w.calls("send"); n != len(codes) {
		t.Errorf("%d calls", n)
	}
}

func TestStreamingOutlastsARefusal(t *testing.T) {
	w := start(t)
	w.refuseOnce("send", feishutest.Refusal{Status: http.StatusBadRequest, Code: 230099}) // "cardid is invalid"
	w.streamed("on another card", "on another card")

	w.refuseOnce("content", feishutest.Refusal{Status: http.StatusBadRequest, Code: unknownCode})
	w.on("count", func(ctx context.Context, _ run.Request, out run.Output) {
		for ticks := time.Tick(second); ctx.Err() == nil; <-ticks {
			out.Text("more ")
		}
	})
	w.lark.Say(incoming{From: bob, Text: "count"})
	w.live(direct(bob), "more")
}

func TestMaskedRequestCannotBeAllowed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, feishutest.Config{Second: second, Audit: true})
	w.serve()
	w.onAsk("mail", protocol.Approval{ToolName: "Send", Arguments: `{"to": "all-staff@example.com"}`})
	w.lark.Say(incoming{From: ann, Text: "mail"})
	if request := w.pending(direct(ann)); request.Buttons["Allow"] != nil || !strings.Contains(request.Text, console+"/c/") {
		t.Errorf("the request is shown as %v", request)
	}
}
