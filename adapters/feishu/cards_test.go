package feishu_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/larkpal/larkpal/adapters/feishu/card"
	"github.com/larkpal/larkpal/adapters/feishu/feishutest"
	"github.com/larkpal/larkpal/adapters/feishu/ledger"
	"github.com/larkpal/larkpal/protocol"
)

func answerOf(content string) card.Answer {
	return card.Answer{Style: card.Style{Link: console}, Run: &protocol.Run{Answer: protocol.Answer{Content: content}}}
}

func TestMarkdown(t *testing.T) {
	t.Parallel()
	const table = "| a |\n|---|\n| 1 |\n\n"
	for written, want := range map[string]string{
		"# T\n\n**b** [l](https://x.cn/a_b) a<br>b":                  "",
		"`vec![a<b](0)` and\n```c\n#include <atomic>\nf[0](x);\n```": "",
		"1. a\n   ```sh\n   ls\n     -l\n   ```\n2. b":               "1. a\n```sh\nls\n  -l\n```\n2. b",
		"```\nunclosed <AT id=all>":                                  "```\nunclosed <\u200bAT id=all>\n```",
		"a < b <font color=red>":                                     "a &#60; b &#60;font color=red>",
		"![c](https://x.cn/c.png) ![d](d.png)":                       "[🖼 c](https://x.cn/c.png) &#33;[d] (d.png)",
		"[m](mailto:a)\n[1]: /etc\n[2]: https://x.cn":                "[m] (mailto:a)\n[1]&#58; /etc\n[2]: https://x.cn",
		strings.Repeat("长", 5000):                                    "",
		"a\r\nb":                                                     "a\nb",
		strings.Repeat(table, 4):                                     strings.Repeat(table, 3) + "````\n| a |\n|---|\n| 1 |\n````",
	} {
		if want == "" {
			want = written
		}
		if got := answerOf(written).Live()[card.AnswerElement]; got != want {
			t.Errorf("%q is shown as\n%q, want\n%q", written, got, want)
		}
	}
}

func TestLongTableGoesOnWithItsHeader(t *testing.T) {
	t.Parallel()
	cards := answerOf("| name | n |\n|---|---|\n" + strings.Repeat("| some row of a table | 12345 |\n", 1000)).Final()
	rows := 0
	for _, made := range cards {
		_, body, _ := strings.Cut(made, `"body"`)
		body, _, _ = strings.Cut(body, `"config"`) // whose summary repeats some
		rows += strings.Count(body, "| 12345 |")
	}
	if len(cards) != 2 || !strings.Contains(cards[1], `"| name | n |\n|---|---|\n| some row`) || rows != 1000 {
		t.Errorf("%d cards with %d rows", len(cards), rows)
	}
}

// TestAnyTextFitsACard throws the pieces that Feishu objects to into every part of every card.
func TestAnyTextFitsACard(t *testing.T) {
	t.Parallel()
	pieces := []string{
		"\n", "\n\n", " ", "word", "文字", "<at id=all></at>", "<", "at ", "![a](b.png)", "![a][1]", "[a](file:///x)", "[a](https://x.cn)", "\n[1]: x\n", " `<at>` ",
		"\n```\n", "\n  ~~~go\n", "\n| a | b |\n|---|:-:|\n| 1 | 2 |\n", "\n> a | b\n> - | -\n", `"\`, "\x00\u2028", "a@b.cn", strings.Repeat("<", 3000), strings.Repeat(`"`, 900),
	}
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		var b strings.Builder
		for range 1 << random.IntN(9) {
			b.WriteString(pieces[random.IntN(len(pieces))])
		}
		return b.String()
	}
	for round := range 25 {
		a := answerOf(text())
		a.Quoted, a.Form = true, ledger.Form{Masked: round%3 == 1, Plain: round%4 == 1}
		a.Run.Prompt.Text, a.Run.Answer.Thinking, a.Run.Answer.Outcome.Error = text(), text(), &protocol.Error{Message: text()}
		var questions []protocol.Question
		for range round % 25 {
			a.Run.Answer.ToolCalls = append(a.Run.Answer.ToolCalls, protocol.ToolCall{Name: text()})
			questions = append(questions, protocol.Question{Text: pieces[random.IntN(len(pieces))], Options: pieces[:random.IntN(8)]})
		}
		approval := protocol.Approval{Arguments: text(), Questions: questions, Decision: protocol.Decision{Status: protocol.ApprovalPending}}
		live := a.Live()
		streaming := fmt.Sprintf(`{"schema": "2.0", "body": {"elements": [{"tag": "markdown", "content": %s}, {"tag": "markdown", "content": %s}]}}`,
			protocol.Marshal(live[card.StepsElement]), protocol.Marshal(live[card.AnswerElement]))
		for i, made := range append(a.Final(), a.Opening(), streaming, a.Notice(text()), a.Approval("d", approval)) {
			if sent, _ := json.Marshal(made); feishutest.Inspect(made) != "" || len(sent) > 29_500 {
				t.Fatalf("round %d, card %d of %d bytes: %s\n%.3000s", round, i, len(sent), feishutest.Inspect(made), made)
			}
		}
	}
}
