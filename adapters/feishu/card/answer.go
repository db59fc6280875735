package card

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// The elements of a streaming card that take text.
const (
	StepsElement  = "steps"
	AnswerElement = "answer"
)

// What the parts around an answer may cost, in bytes.
const (
	quoteBudget    = 1000
	thinkingBudget = 2500
	errorBudget    = 600
	nameBudget     = 80

	liveTools  = 4
	finalTools = 20
)

// blank stands in for no text, which Feishu refuses.
const blank = " "

// Answer lays out a run's cards.
type Answer struct {
	Style
	Run *protocol.Run
	// Quoted says that the chat has not seen the prompt.
	Quoted bool
}

// Opening is the streaming card, before any of the answer is in it.
func (a Answer) Opening() string {
	steps, answer := markdown(a.Start()[StepsElement]), markdown(blank)
	steps["element_id"], steps["text_size"], answer["element_id"] = StepsElement, "notation", AnswerElement
	stop := a.button(a.Say("Stop", "停止"), "default", Button{Action: Stop, Conversation: a.Run.Conversation, Run: a.Run.ID})
	stop["size"] = "small"
	config := a.summary(a.Say("Answering…", "正在回答…"))
	config["streaming_config"] = object{"print_strategy": "fast", "print_frequency_ms": object{"default": 30}, "print_step": object{"default": 3}}
	return build(config, nil, append(a.quote(), steps, answer, stop)...)
}

// Start returns the text of each element of the Opening.
func (a Answer) Start() map[string]string {
	return map[string]string{StepsElement: a.Say("Working…", "处理中…"), AnswerElement: blank}
}

// Live returns the text of each element, as the run stands.
func (a Answer) Live() map[string]string {
	answer, live := a.Run.Answer, a.Start()
	first := paginate(answer.Content, 1)
	live[AnswerElement] = cmp.Or(a.masked(first.list[0].markdown), blank)

	var steps []string
	if a.Run.Status == protocol.StatusQueued {
		steps = append(steps, a.Say("Waiting for the answer before this one…", "正在等待上一个回答…"))
	}
	if answer.Thinking != "" {
		steps = append(steps, "💭 "+lastLine(answer.Thinking))
	}
	if steps = append(steps, a.tools(liveTools)...); first.cut {
		steps = append(steps, a.Say("The rest follows when the answer is complete.", "其余内容将在回答完成后发送。"))
	}
	if len(steps) > 0 {
		live[StepsElement] = literally.Replace(a.masked(strings.Join(steps, "\n")))
	}
	return live
}

// Final returns the cards of a run that has ended. Their number does not depend on the form.
func (a Answer) Final() []string {
	pages := paginate(a.Run.Answer.Content, MaxPages)
	cards := make([]string, len(pages.list))
	for i, page := range pages.list {
		config := a.summary(cmp.Or(strings.TrimSpace(page.source), a.ending(), "…"))
		var elements []object
		if i == 0 && !a.Form.Bare {
			elements = append(a.quote(), a.work()...)
		}
		switch {
		case a.Form.Bare:
			config, elements = object{}, []object{a.elsewhere()}
		case strings.TrimSpace(page.source) == "":
		case a.Form.Plain:
			elements = append(elements, a.paragraph(page.source))
		default:
			elements = append(elements, markdown(a.masked(page.markdown)))
		}
		if i == len(cards)-1 && !a.Form.Bare {
			elements = append(elements, a.footer(pages)...)
		} else if len(cards) > 1 {
			elements = append(elements, a.aside(fmt.Sprintf("%d/%d", i+1, len(cards))))
		}
		cards[i] = build(config, nil, elements...)
	}
	return cards
}

func (a Answer) quote() []object {
	if !a.Quoted {
		return nil
	}
	return []object{a.aside(a.Say("From %s: %s", "来自 %s：%s", a.Run.Prompt.Channel, Shorten(a.Run.Prompt.Text, quoteBudget)))}
}

// work is the thinking and the tool calls, folded away.
func (a Answer) work() []object {
	var inside []object
	if thinking := strings.TrimSpace(a.Run.Answer.Thinking); thinking != "" {
		inside = append(inside, a.aside(Shorten(thinking, thinkingBudget)))
	}
	if tools := a.tools(finalTools); len(tools) > 0 {
		inside = append(inside, a.aside(strings.Join(tools, "\n")))
	}
	if inside == nil {
		return nil
	}
	title := object{"title": a.text(a.Say("Thinking and tools", "思考过程与工具调用")), "icon": object{"tag": "standard_icon", "token": "down-small-ccm_outlined"}}
	return []object{{"tag": "collapsible_panel", "expanded": false, "header": title, "elements": inside}}
}

// tools returns a line for each of the last calls.
func (a Answer) tools(limit int) (lines []string) {
	calls := a.Run.Answer.ToolCalls
	if earlier := len(calls) - limit; earlier > 0 {
		calls, lines = calls[earlier:], []string{a.Say("%d earlier tool calls", "此前还有 %d 次工具调用", earlier)}
	}
	for _, call := range calls {
		sign, elapsed := "⏳", coarse(call.Elapsed)
		if call.Status == protocol.ToolEnded {
			sign, elapsed = map[bool]string{false: "✓", true: "✗"}[call.Failed], call.Elapsed.Round(time.Second/10)
		}
		line := sign + " " + Shorten(OneLine(call.Name), nameBudget)
		if elapsed > 0 {
			line += " · " + elapsed.String()
		}
		lines = append(lines, line)
	}
	return lines
}

// coarse rounds a time that is still running, so that showing it takes few calls.
func coarse(d time.Duration) time.Duration {
	switch {
	case d < 10*time.Second:
		return d.Truncate(time.Second)
	case d < 2*time.Minute:
		return d.Truncate(10 * time.Second)
	default:
		return d.Truncate(time.Minute)
	}
}

func (a Answer) footer(p pages) (elements []object) {
	if ending := a.ending(); ending != "" {
		elements = append(elements, a.aside(ending))
	}
	switch {
	case p.cut:
		elements = append(elements, a.link(a.Say("The answer goes on. Read all of it in the console", "回答尚未显示完，请在控制台查看全文")))
	case p.reshaped, len(p.list) > 1, a.Form.Masked, a.Form.Plain:
		elements = append(elements, a.link(a.Say("Read the whole answer in the console", "在控制台查看完整回答")))
	}
	return elements
}

// ending says how the run ended, unless that goes without saying.
func (a Answer) ending() string {
	switch outcome := a.Run.Answer.Outcome; {
	case outcome.Reason == protocol.FinishCancelled:
		return a.Say("Stopped.", "已停止。")
	case outcome.Error != nil:
		return a.Say("The answer failed: %s", "回答失败：%s", Shorten(a.Explain(outcome.Error), errorBudget))
	case outcome.Reason == protocol.FinishLength, outcome.Reason == protocol.FinishToolCalls:
		return a.Say("A limit on length or turns cut the answer short.", "回答因长度或轮数限制而中断。")
	case strings.TrimSpace(a.Run.Answer.Content) == "":
		return a.Say("Done, without a written answer.", "已完成，没有文字回答。")
	default:
		return ""
	}
}
