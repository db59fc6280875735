package larkpal_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/http/chattest"
)

// agentChat is a conversation with larkpal-agent. Its model takes a prompt that begins
// "call NAME ARGUMENTS" as an order, and answers with the tool's result.
type agentChat struct {
	*node
	model   *openaitest.Server
	client  chattest.Client
	session string
}

func newAgentChat(t *testing.T, onImages openaitest.Step, variables ...string) *agentChat {
	t.Helper()
	model := openaitest.NewServerFunc(func(r openaitest.Request) openaitest.Reply {
		last := r.Last()
		line, _, _ := strings.Cut(last.Content, "\n")
		switch order := strings.SplitN(line, " ", 3); {
		case len(last.Images) > 0:
			return openaitest.Reply{onImages}
		case last.Role == "user" && order[0] == "call":
			return openaitest.Reply{openaitest.ToolCall("", order[1], order[2])}
		default:
			return openaitest.Reply{openaitest.Text(last.Content)}
		}
	})
	t.Cleanup(model.Close)
	n := start(t, nil, append(variables, "LARKPAL_AGENT_LLM_BASE_URL", model.URL, "LARKPAL_AGENT_LLM_MODEL", "main")...)
	client := n.User("alice")
	return &agentChat{n, model, client, client.NewSession()}
}

// send takes attachments as pairs of a name and its content.
func (c *agentChat) send(prompt string, attachments ...string) *chattest.Feed {
	c.T.Helper()
	var files []object
	for i := 0; i < len(attachments); i += 2 {
		files = append(files, object{"name": attachments[i], "contentBase64": []byte(attachments[i+1])})
	}
	feed, err := c.client.TryStream(object{"session_id": c.session, "prompt": prompt, "attachments": files})
	must(c.T, err)
	c.T.Cleanup(feed.Close)
	return feed
}

func (c *agentChat) answer(feed *chattest.Feed) (text string) {
	c.T.Helper()
	for _, e := range feed.Through("done") {
		if e.Type == "text-delta" {
			text += e.Text("text")
		}
	}
	return text
}

func (c *agentChat) say(prompt string, attachments ...string) string {
	c.T.Helper()
	return c.answer(c.send(prompt, attachments...))
}

func (c *agentChat) lastRequest() openaitest.Request {
	requests := c.model.Requests()
	return requests[len(requests)-1]
}

func TestAgentFiles(t *testing.T) {
	c := newAgentChat(t, nil)
	dir := filepath.Join(c.Config.Workspace, ".sessions", c.session)
	equal(t, "in a plain chat", c.say(`call workdir_list {}`), `Error: there is no tool named "workdir_list"`)
	equal(t, "its tools", len(c.lastRequest().Tools), 0)
	equal(t, "the prompt", c.say("hi", "单.txt", "\xc4\xe3\xba\xc3"), "hi\n\n[Attached in the working directory: \"单.txt\", text/plain, 4 bytes.]")
	if _, err := os.Stat(dir); err == nil {
		t.Error("a directory was made before any tool needed it")
	}

	const read = `call workdir_read {"path":"单.txt"}`
	equal(t, "an earlier attachment", c.say(read), "你好")
	c.say("a new version", "单.txt", "second")
	equal(t, "its new version", c.say(read), "second")
	c.say(`call workdir_write {"path":"单.txt","content":", edited","append":true}`)
	equal(t, "a write without content", c.say(`call workdir_write {"path":"单.txt"}`), "Error: content is required")
	equal(t, "the edit", c.say(read), "second, edited")

	must(t, os.RemoveAll(dir)) // as another node finds it
	equal(t, "the list", c.say(`call workdir_list {}`), "\"单.txt\", 6 bytes\n")
	equal(t, "a path out of it", c.say(`call workdir_write {"path":"../x","content":""}`),
		`Error: "../x": a path must be relative, and stay inside the directory`)
}

func agentImage(t *testing.T) string {
	var data bytes.Buffer
	must(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, 2, 2))))
	return data.String()
}

func TestAgentImages(t *testing.T) {
	c, picture := newAgentChat(t, openaitest.Text("Dark.")), agentImage(t)
	var attachments []string
	for i := range 9 {
		attachments = append(attachments, fmt.Sprint(i, ".jpg"), picture)
	}
	equal(t, "the answer", c.say("look", attachments...), "Dark.")
	prompt := c.lastRequest().Last()
	equal(t, "images sent", len(prompt.Images), 8)
	equal(t, "the first", prompt.Images[0], "data:image/png;base64,"+base64.StdEncoding.EncodeToString([]byte(picture)))
	equal(t, "the ninth is said to be left out", strings.HasSuffix(prompt.Content, "not shown here.]"), true)

	c.say("and now")
	equal(t, "images sent again", len(c.lastRequest().Messages[0].Images), 0)
}

func TestAgentImagesRefused(t *testing.T) {
	for status, message := range map[int]string{
		http.StatusBadRequest:          "content must be a string",
		http.StatusInternalServerError: "image input is not supported",
	} {
		c := newAgentChat(t, openaitest.Fail(status, message))
		failure := c.send("look", "a.png", agentImage(t)).Until("error").Text("message")
		if !strings.Contains(failure, "may take only text") || !strings.Contains(failure, message) {
			t.Errorf("error = %q", failure)
		}
		equal(t, "the next answer", c.say("hello"), "hello")
		equal(t, "requests", len(c.model.Requests()), 2)
	}
}

func TestAgentAsksASecondDevice(t *testing.T) {
	c := newAgentChat(t, nil, "LARKPAL_AGENT_APPROVE_TOOLS", "pay, *_write", "LARKPAL_AGENT_ASK_USER", "true")
	phone := c.client.Dial("channel=mobile")
	decide := func(prompt string, reply object) string {
		feed := c.send(prompt, "a.txt", "a")
		reply["approval_id"] = phone.Until("chat.approval").Text("approval_id")
		phone.Send("chat.approve", "", reply)
		phone.Until("chat.end")
		return c.answer(feed)
	}
	const write = `call workdir_write {"path":"b","content":"yes"}`
	equal(t, "denied", decide(write, object{"allow": false}), "Error: the call needs the user's approval and was not run: the user declined")
	equal(t, "allowed", decide(write, object{"allow": true}), `Wrote 3 bytes to "b".`)
	equal(t, "answered", decide(`call ask_user {"questions":[{"question":"茶？"}]}`, object{"allow": true, "answers": object{"茶？": "好"}}),
		"Question: 茶？\nAnswer: 好")

	waiting := c.send(write)
	waiting.Until("approval")
	c.client.Cancel(c.session, "")
	equal(t, "cancelled while waiting", waiting.Until("done").Text("status"), "cancelled")
	equal(t, "the next answer", c.say("hello"), "hello")
}

func TestAgentRefusesABadPattern(t *testing.T) {
	cfg, err := larkpal.LoadConfig(map[string]string{
		"HOME": t.TempDir(), "LARKPAL_AGENT_LLM_BASE_URL": "http://127.0.0.1:1", "LARKPAL_AGENT_LLM_MODEL": "m", "LARKPAL_AGENT_APPROVE_TOOLS": "pay_[",
	})
	must(t, err)
	if _, err := larkpal.New(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), "LARKPAL_AGENT_APPROVE_TOOLS") {
		t.Errorf("error = %v", err)
	}
}
