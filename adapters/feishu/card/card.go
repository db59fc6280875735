// Package card lays out what the Feishu bot says, in card JSON 2.0.
//
// Whatever a model, a tool or a user wrote, a card from here stays within Feishu's
// limits and notifies nobody.
package card

import (
	"fmt"

	"github.com/larkpal/larkpal/adapters/feishu/ledger"
	"github.com/larkpal/larkpal/hub/locale"
	"github.com/larkpal/larkpal/protocol"
)

// Voice is a language in which the bot speaks.
type Voice locale.Language

// Say formats whichever of the two is in the voice's language.
func (v Voice) Say(english, chinese string, args ...any) string {
	format := english
	if locale.Language(v) == locale.Chinese {
		format = chinese
	}
	return fmt.Sprintf(format, args...)
}

// Explain says what a user may know of an error.
func (v Voice) Explain(err error) string { return locale.Language(v).Explain(protocol.Public(err)) }

// Style is what the cards of one delivery have in common.
type Style struct {
	Voice
	Form ledger.Form
	// Link leads to the whole text, in the console.
	Link string
}

// Button is what a click sends back.
type Button struct {
	Action string `json:"action"`
	// Stop has a conversation and a run. Allow and Deny have a delivery and an approval.
	Conversation string `json:"conversation,omitempty"`
	Run          string `json:"run,omitempty"`
	Delivery     string `json:"delivery,omitempty"`
	Approval     string `json:"approval,omitempty"`
}

// The actions of buttons.
const (
	Stop  = "stop"
	Allow = "allow"
	Deny  = "deny"
)

type object = map[string]any

// Notice is a card of plain text.
func (s Style) Notice(text string) string {
	if s.Form.Bare {
		return build(object{}, nil, s.elsewhere())
	}
	return build(s.summary(text), nil, s.paragraph(Shorten(text, pageBudget)))
}

func build(config, header object, elements ...object) string {
	config["update_multi"], config["streaming_mode"] = true, config["streaming_config"] != nil
	card := object{"schema": "2.0", "config": config, "body": object{"elements": elements}}
	if header != nil {
		card["header"] = header
	}
	return string(protocol.Marshal(card))
}

// summary is the config that gives the list of chats a preview.
func (s Style) summary(text string) object {
	return object{"summary": object{"content": s.text(OneLine(head(text, 120)))["content"]}}
}

func (s Style) masked(text string) string {
	if s.Form.Masked {
		return mask(text)
	}
	return text
}

// text is shown as it is written.
func (s Style) text(text string) object {
	return object{"tag": "plain_text", "content": safeCode(s.masked(text))}
}

func (s Style) paragraph(text string) object { return object{"tag": "div", "text": s.text(text)} }

// aside is a paragraph in small grey type.
func (s Style) aside(text string) object {
	small := s.text(text)
	small["text_size"], small["text_color"] = "notation", "grey"
	return object{"tag": "div", "text": small}
}

func markdown(content string) object { return object{"tag": "markdown", "content": content} }

func (s Style) link(label string) object { return markdown("[" + label + "](" + s.Link + ")") }

func (s Style) elsewhere() object {
	return s.link(s.Say("Feishu cannot show this. Open it in the console", "飞书无法显示这段内容，请在控制台查看"))
}

func (s Style) button(label, kind string, b Button) object {
	return object{"tag": "button", "text": s.text(label), "type": kind, "behaviors": []object{{"type": "callback", "value": b}}}
}
