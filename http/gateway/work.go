package gateway

import (
	"net/http"
	"time"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/task"
	"github.com/larkpal/larkpal/protocol"
)

const (
	callbackHeader = "X-Callback-Url"
	// maxTaskBody has room for a prompt and the most files that a run takes, in base64.
	maxTaskBody = run.MaxFileBytes/3*4 + 2*run.MaxPrompt
)

// work is the body of a completion, an execution or an item of a batch.
type work struct {
	ID      string `json:"taskId"`
	Label   string `json:"task"`
	Prompt  string `json:"prompt"`
	Files   files  `json:"files"`
	Options struct {
		promptOptions
		ResultFile     string `json:"resultFileName"`
		TimeoutSeconds int32  `json:"timeoutSeconds"`
	} `json:"options"`

	// These bind an execution to a user's conversation.
	TenantKey string `json:"tenantKey"`
	OpenID    string `json:"openId"`
	UserID    string `json:"userId"`
	Session   string `json:"sessionId"`
	// Chat is a Feishu chat, which stands for its user and its current session.
	Chat      string `json:"chatId"`
	ChatSnake string `json:"chat_id"`
	// The chat routes spell it this way. Ignoring it would start a new session in silence.
	SessionSnake string `json:"session_id"`
}

func (w work) request(r *http.Request, channel string) task.Request {
	prompt := protocol.Prompt{Text: w.Prompt, Channel: channel, RequestID: api.RequestID(r.Context()), Options: w.Options.options()}
	prompt.Options.ResultFile = w.Options.ResultFile
	return task.Request{
		ID: w.ID, Input: task.Input{Prompt: prompt, Files: w.Files.files()},
		Timeout: time.Duration(w.Options.TimeoutSeconds) * time.Second, CallbackURL: r.Header.Get(callbackHeader),
	}
}
