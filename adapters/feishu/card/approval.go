package card

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/larkpal/larkpal/protocol"
)

// What an approval's card holds. One with more is answered in the console.
const (
	argumentsBudget = 12_000
	maxQuestions    = 10
	maxOptions      = 20
	formBudget      = 12_000
)

// Approval is the card of a request, with buttons while it is pending. A request
// that the card cannot show whole can only be denied there.
func (s Style) Approval(delivery string, a protocol.Approval) string {
	title := s.Say("Approval needed", "需要确认")
	if len(a.Questions) > 0 {
		title = s.Say("A question for you", "请回答问题")
	}
	allow, deny := Button{Action: Allow, Delivery: delivery, Approval: a.ID}, Button{Action: Deny, Delivery: delivery, Approval: a.ID}
	whole := !s.Form.Bare && !s.Form.Masked && fits(a)

	var elements []object
	switch {
	case !whole:
		elements = append(elements, s.link(s.Say("Feishu cannot show this request. Open it in the console", "飞书无法显示该请求，请在控制台处理")))
	case len(a.Questions) == 0:
		elements = append(elements, s.paragraph(describeCall(a)))
	case a.Decision.Status == protocol.ApprovalPending:
		elements = append(elements, s.form(a.Questions, allow))
	default:
		for _, q := range a.Questions {
			elements = append(elements, s.paragraph(strings.TrimSpace(q.Text+"\n"+Shorten(a.Decision.Answers[q.Text], formBudget/maxQuestions))))
		}
	}

	colour := "grey"
	switch a.Decision.Status {
	case protocol.ApprovalPending:
		if colour = "orange"; whole && len(a.Questions) == 0 {
			elements = append(elements, s.button(s.Say("Allow", "允许"), "primary", allow))
		}
		elements = append(elements, s.button(s.Say("Deny", "拒绝"), "default", deny))
	case protocol.ApprovalAllowed:
		if colour, title = "green", s.Say("Allowed", "已允许"); len(a.Questions) > 0 {
			title = s.Say("Answered", "已回答")
		}
	case protocol.ApprovalDenied:
		title = s.Say("Denied", "已拒绝")
	default:
		title = s.Say("Expired", "已过期")
	}
	return build(s.summary(title), object{"title": s.text(title), "template": colour}, elements...)
}

var reordering = regexp.MustCompile(`[\x{061c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

// describeCall gives each argument a line, and spells out the characters that would make it read as something else.
func describeCall(a protocol.Approval) string {
	lines := []string{a.ToolName, a.Arguments}
	var arguments map[string]json.RawMessage
	if json.Unmarshal([]byte(a.Arguments), &arguments) == nil {
		lines = lines[:1]
		for _, name := range slices.Sorted(maps.Keys(arguments)) {
			value := string(arguments[name])
			_ = json.Unmarshal(arguments[name], &value) // what is not a string stays JSON
			lines = append(lines, name+": "+value)
		}
	}
	return reordering.ReplaceAllStringFunc(strings.TrimSpace(strings.Join(lines, "\n")), strconv.QuoteToASCII)
}

func fits(a protocol.Approval) bool {
	if len(a.Questions) == 0 {
		return len(a.Arguments) <= argumentsBudget && cost(describeCall(a)) <= argumentsBudget
	}
	const perOption, perQuestion = 100, 500 // of JSON around the text
	spent := 0
	for _, q := range a.Questions {
		if len(q.Options) > maxOptions {
			return false
		}
		spent += perQuestion + cost(q.Text) + perOption*len(q.Options) + cost(strings.Join(q.Options, ""))
	}
	return len(a.Questions) <= maxQuestions && spent <= formBudget
}

// The fields of a form are these, followed by the index of their question.
const (
	choiceField = "choice"
	wordsField  = "words"
)

func (s Style) form(questions []protocol.Question, submit Button) object {
	var fields []object
	for i, q := range questions {
		fields = append(fields, s.paragraph(q.Text))
		hint := s.Say("Your answer", "你的回答")
		if len(q.Options) > 0 {
			options := make([]object, len(q.Options))
			for j, option := range q.Options {
				options[j] = object{"text": s.text(option), "value": strconv.Itoa(j)}
			}
			tag := map[bool]string{false: "select_static", true: "multi_select_static"}[q.Multiple]
			fields = append(fields, object{"tag": tag, "name": choiceField + strconv.Itoa(i), "placeholder": s.text(s.Say("Choose", "请选择")), "options": options})
			hint = s.Say("Or in your own words", "或自行填写")
		}
		fields = append(fields, object{"tag": "input", "name": wordsField + strconv.Itoa(i), "placeholder": s.text(hint)})
	}
	button := s.button(s.Say("Submit", "提交"), "primary", submit)
	button["name"], button["form_action_type"] = "submit", "submit"
	return object{"tag": "form", "name": "answers", "elements": append(fields, button)}
}

// Answers reads a submitted form. It leaves out the questions that were not answered.
func Answers(questions []protocol.Question, form map[string]any) map[string]string {
	answers := map[string]string{}
	for i, q := range questions {
		chosen, several := form[choiceField+strconv.Itoa(i)].([]any)
		if !several {
			chosen = []any{form[choiceField+strconv.Itoa(i)]}
		}
		var parts []string
		for _, value := range chosen {
			index, _ := value.(string)
			if j, err := strconv.Atoi(index); err == nil && 0 <= j && j < len(q.Options) {
				parts = append(parts, q.Options[j])
			}
		}
		if words, _ := form[wordsField+strconv.Itoa(i)].(string); strings.TrimSpace(words) != "" {
			parts = append(parts, strings.TrimSpace(words))
		}
		if len(parts) > 0 {
			answers[q.Text] = strings.Join(parts, ", ")
		}
	}
	return answers
}
