package agent

import "unicode/utf8"

// Tokens are estimated, since each provider has a tokenizer of its own. The
// estimate errs high: three bytes of UTF-8 are one token, which is one Chinese
// character or three letters, where tokenizers manage about 1.5 and four.
const (
	bytesPerToken = 3
	framingTokens = 8 // around each message, call, result and tool
	imageTokens   = 1500

	cutNote = "\n[The rest was cut to fit the context.]"
)

func tokens(text string) int { return (len(text) + bytesPerToken - 1) / bytesPerToken }

// clip shortens text to a number of tokens, and says so. The note is never itself cut.
func clip(text string, limit int) string {
	if tokens(text) <= max(limit, tokens(cutNote)) {
		return text
	}
	end := max(limit*bytesPerToken-len(cutNote), 0)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + cutNote
}

func (m Message) tokens() int {
	n := framingTokens + tokens(m.Text) + tokens(m.Thinking) + len(m.Images)*imageTokens
	for _, call := range m.Calls {
		n += 2*(framingTokens+tokens(call.ID)) + tokens(call.Name) + tokens(call.Arguments) + tokens(call.Result)
	}
	return n
}

func totalTokens(messages []Message) int {
	n := 0
	for _, m := range messages {
		n += m.tokens()
	}
	return n
}
