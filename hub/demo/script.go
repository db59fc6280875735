package demo

import (
	"strings"
	"unicode"
)

// script is the answer in one language.
type script struct {
	thinking string
	opening  string // takes the quoted prompt
	closing  string // takes the milliseconds that the tool waited
}

const settings = "```sh\n" +
	"LARKPAL_AGENT_LLM_BASE_URL=https://api.example.com/v1\n" +
	"LARKPAL_AGENT_LLM_API_KEY=your-key\n" +
	"LARKPAL_AGENT_LLM_MODEL=your-model\n" +
	"```\n"

var english = script{
	thinking: "No model is connected, so I will follow my script: quote the prompt, call a tool, and explain how to connect one.",
	opening: "**This is a demo: no model is connected**, so this answer is scripted. You wrote:\n\n%s\n\n" +
		"Next I call a tool that waits for three seconds. Reload the page or open a second tab meanwhile: the answer carries on.\n\n",
	closing: "The tool waited for %d ms.\n\n### Connect a model\n\n" +
		"Any OpenAI-compatible API will do. In the console, an admin adds a provider and an agent under **Administration**. " +
		"Or set these in the environment or in `.env`, and restart LarkPal:\n\n" + settings +
		"\nIf you set `LARKPAL_RUNTIME=demo`, remove that too.",
}

var chinese = script{
	thinking: "还没有连接模型，所以我按脚本来：先引用提问，再调用一个工具，最后说明如何连接模型。",
	opening: "**这是演示：尚未连接模型**，回答来自固定脚本。你的提问是：\n\n%s\n\n" +
		"接下来调用一个等待三秒的工具。这期间可以刷新页面或再开一个标签页，回答不会中断。\n\n",
	closing: "工具等待了 %d 毫秒。\n\n### 连接模型\n\n" +
		"任何兼容 OpenAI 的接口都可以。管理员可以在**管理后台**添加供应商和智能体；也可以在环境变量或 `.env` 中设置以下三项，然后重启 LarkPal：\n\n" + settings +
		"\n如果设置过 `LARKPAL_RUNTIME=demo`，请一并删除。",
}

// scriptFor takes a prompt for Chinese if it has Han characters, but no kana to make it Japanese.
func scriptFor(prompt string) script {
	has := func(tables ...*unicode.RangeTable) bool {
		return strings.ContainsFunc(prompt, func(r rune) bool { return unicode.In(r, tables...) })
	}
	if has(unicode.Han) && !has(unicode.Hiragana, unicode.Katakana) {
		return chinese
	}
	return english
}
