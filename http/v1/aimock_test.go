package v1_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/larkpal/larkpal/adapters/npmtest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
)

// The answer comes only if the tool's real result does.
const aimockFixtures = `{"fixtures":[
	{"match":{"toolResultContains":"7006652"},"response":{"content":"答案是 7006652。", "reasoning":"The tool has answered."}},
	{"match":{"systemMessage":"You work for LarkPal.","toolName":"calculator","hasToolResult":false},
		"response":{"toolCalls":[{"name":"calculator","arguments":"{\"expression\":\"1234 * 5678\"}"}]}},
	{"match":{"userMessage":"Say hello"},"response":{"content":"Hello there."}},
	{"match":{"endpoint":"image"},"response":{"image":{"url":"https://example.com/circle.png"}}}]}`

// aimockStart starts a model server that is not ours, and returns its origin.
func aimockStart(t *testing.T) string {
	fixtures := filepath.Join(t.TempDir(), "fixtures.json")
	if err := os.WriteFile(fixtures, []byte(aimockFixtures), 0o600); err != nil {
		t.Fatal(err)
	}
	program := filepath.Join(npmtest.Install(t, "@copilotkit/aimock", "1.44.0"), ".bin", "llmock")
	mock := exec.CommandContext(t.Context(), "node", program, "--port", "0", "--chunk-size", "3", "--fixtures", fixtures)
	mock.Env, mock.Stderr = []string{}, t.Output()
	stdout, err := mock.StdoutPipe()
	if err == nil {
		err = mock.Start()
	}
	npmtest.Require(t, err)
	t.Cleanup(func() { _ = mock.Wait() }) // it has been killed
	defer time.AfterFunc(chattest.Patience, func() { _ = mock.Process.Kill() }).Stop()

	listening := regexp.MustCompile(`listening on (http://[\d.:]+)`)
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if found := listening.FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, stdout) }()
			return found[1]
		}
	}
	t.Fatal("aimock did not start")
	return ""
}

func TestAgentAgainstAimock(t *testing.T) {
	t.Parallel()
	origin, admin := aimockStart(t), servertest.Start(t, nil).Admin("default")
	tool := admin.Do("POST", "/api/v1/tools", agentsCalculator).Want(201).ID()
	fields := `,"tool_ids":["` + tool + `"],"system_prompt":"You work for {{company}}.","variables":{"company":"LarkPal"}`
	for _, model := range []string{"", `,"config":{"supports_stream":false}`} {
		feed := admin.Stream(agentsChat(agentsPublish(admin, origin+"/v1", model, fields)), `{"message":"1234 × 5678?","stream":true}`)
		chattest.WantJSON(t, feed.Until("tool_call_end", "message_end").Data, `{"arguments":{"expression":"1234 * 5678"},"result":{"status":"success"}}`)
		events := agentsEvents(feed)
		if tokens, _ := chattest.Dig(events[len(events)-1].Data, "usage.total_tokens").(float64); agentsText("", events) != "答案是 7006652。" || tokens == 0 {
			t.Errorf("got %v", events)
		}
	}

	openAI, azure := chattest.Object{"base_url": origin + "/v1"}, chattest.Object{"base_url": origin, "api_version": "2024-10-21", "api_key": "dummy"}
	for _, c := range []struct {
		config        chattest.Object
		typ, response string
	}{
		{openAI, "chat", "Hello there."}, {openAI, "embedding", "a vector of 1536 dimensions"}, {openAI, "image", "https://example.com/circle.png"},
		{azure, "chat", "Hello there."}, {azure, "embedding", "a vector of 1536 dimensions"},
	} {
		path, _ := modelsAdd(admin, "openai", c.config, `{"model_id":"m","type":"`+c.typ+`"}`)
		admin.Do("POST", path+"/actions/test", nil).Want(200).WantData(`{"test_response":"` + c.response + `"}`)
	}
}
