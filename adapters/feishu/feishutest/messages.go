package feishutest

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

type message struct {
	id, chat, replyTo string
	inThread          bool
	recalled          bool

	said   *Incoming // if a person sent it
	entity *entity   // if the bot did
	byID   bool      // the entity is CardKit's
}

// Message is a card from the bot, as people see it now.
type Message struct {
	ID, ReplyTo string
	InThread    bool
	Streaming   bool
	// Text is all of the card's text, a line or more for each element. Markdown is as it was sent.
	Text string
	// Buttons are the values of the buttons, by label.
	Buttons map[string]any
}

// DirectChat returns the id of a user's chat with the bot.
func DirectChat(openID string) string { return "oc_direct_" + openID }

// Messages returns what the bot has sent to a chat, oldest first.
func (s *Server) Messages(chat string) (shown []Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.messages {
		if m.chat == chat && m.entity != nil {
			shown = append(shown, m.view())
		}
	}
	return shown
}

func (m *message) view() Message {
	view := Message{ID: m.id, ReplyTo: m.replyTo, InThread: m.inThread, Streaming: !m.entity.streamingSince.IsZero(), Buttons: map[string]any{}}
	var lines []string
	walk(m.entity.card, func(element object) {
		if content, ok := element["content"].(string); ok {
			lines = append(lines, content)
		}
		if behaviors, _ := element["behaviors"].([]any); len(behaviors) > 0 {
			view.Buttons[element["text"].(object)["content"].(string)] = behaviors[0].(object)["value"]
		}
	})
	view.Text = strings.Join(lines, "\n")
	return view
}

// Recall withdraws a message.
func (s *Server) Recall(id string) { s.locked(func() { s.message(id).recalled = true }) }

// message returns nil for an unknown one.
func (s *Server) message(id string) *message {
	if at := slices.IndexFunc(s.messages, func(m *message) bool { return m.id == id }); at >= 0 {
		return s.messages[at]
	}
	return nil
}

func (s *Server) send(r *request) (any, *Refusal) {
	if first := s.sent[r.UUID]; first != nil {
		return data(object{"message_id": first.id}), nil
	}
	m := &message{id: newID("om_"), chat: r.ReceiveID, replyTo: r.PathValue("id"), inThread: r.ReplyInThread}
	switch parent, kind := s.message(m.replyTo), r.URL.Query().Get("receive_id_type"); {
	case r.MessageType != "interactive", len(r.UUID) > 50:
		return nil, breach(230001, "the msg_type is %q, or the uuid too long", r.MessageType)
	case r.size > maxCardBytes:
		return nil, breach(230025, "the message has %d bytes", r.size)
	case parent != nil && parent.recalled:
		return nil, refuse(230011)
	case parent != nil:
		m.chat = parent.chat
	case kind == "open_id" && strings.HasPrefix(r.ReceiveID, "ou_"):
		m.chat = DirectChat(r.ReceiveID)
	case kind != "chat_id" || !strings.HasPrefix(r.ReceiveID, "oc_"):
		return nil, breach(230001, "no such receiver")
	}
	if refusal := cmp.Or(s.limit(m.chat, 5, 1, 230020), s.attach(m, r.Content)); refusal != nil {
		return nil, refusal
	}
	if s.messages = append(s.messages, m); r.UUID != "" {
		s.sent[r.UUID] = m
	}
	return data(object{"message_id": m.id}), nil
}

func (s *Server) attach(m *message, content string) *Refusal {
	var reference struct {
		Type string
		Data struct {
			ID string `json:"card_id"`
		}
	}
	if json.Unmarshal([]byte(content), &reference) != nil || reference.Type != "card" {
		m.entity = new(entity)
		return s.fill(m.entity, content)
	}
	if m.entity, m.byID = s.cards[reference.Data.ID], true; m.entity == nil || m.entity.sent {
		return breach(230099, "the card is unknown, or has been sent")
	}
	m.entity.sent = true
	return nil
}

func (s *Server) edit(r *request) (any, *Refusal) {
	m := s.message(r.PathValue("id"))
	switch {
	case m == nil || m.entity == nil || m.byID:
		return nil, breach(230001, "the message is not a card that was sent whole")
	case m.recalled:
		return nil, refuse(230011)
	default:
		return nil, cmp.Or(s.limit(m.id, 5, 1, 230020), s.fill(m.entity, r.Content))
	}
}

func (s *Server) read(r *request) (any, *Refusal) {
	m := s.message(r.PathValue("id"))
	if m == nil {
		return nil, refuse(230001)
	}
	kind, content := "interactive", `{"title":null,"elements":[[{"tag":"img","image_key":"img_upgrade"},{"tag":"text","text":"请升级至最新版本客户端，以查看内容"}]]}`
	if m.said != nil {
		kind, content = m.said.Type, m.said.Content
	}
	return data(object{"items": []object{{"message_id": m.id, "msg_type": kind, "deleted": m.recalled, "body": object{"content": content}}}}), nil
}

func (s *Server) download(r *request) (any, *Refusal) {
	file, ok := s.files[r.PathValue("id")+r.URL.Query().Get("type")+r.PathValue("key")]
	if !ok {
		return nil, refuse(234003)
	}
	return file, nil
}

// Incoming is a message from a person. Only From is required.
type Incoming struct {
	From   string
	Tenant string // if not the app's
	Group  string // if not the direct chat
	Thread string
	Parent string
	SentAt time.Time

	// Text makes a text message. Any other has a Type and its Content.
	Text, Type, Content string
	// Mentions are the open ids that @_user_1, @_user_2 and so on stand for.
	Mentions []string
	// Images and Files are by key.
	Images, Files map[string][]byte
}

// Event is something that happened, which the app has yet to be told.
type Event struct {
	// Message is the id of the message that it is about.
	Message string
	kind    string
	tenant  string // of whoever caused it, which is the harsher reading of the header's tenant_key
	at      time.Time
	body    object
}

// Compose puts a message in its chat, without telling the app.
func (s *Server) Compose(in Incoming) Event {
	if in.Type == "" {
		in.Type, in.Content = "text", encode(object{"text": in.Text})
	}
	m := &message{id: newID("om_"), chat: cmp.Or(in.Group, DirectChat(in.From)), said: &in}
	s.locked(func() {
		s.messages = append(s.messages, m)
		for kind, files := range map[string]map[string][]byte{"image": in.Images, "file": in.Files} {
			for key, file := range files {
				s.files[m.id+kind+key] = file
			}
		}
	})
	var mentions []object
	for i, id := range in.Mentions {
		mentions = append(mentions, object{"key": "@_user_" + encode(i+1), "id": object{"open_id": id}, "name": strings.TrimPrefix(id, "ou_")})
	}
	at := cmp.Or(in.SentAt, time.Now())
	return Event{m.id, "im.message.receive_v1", cmp.Or(in.Tenant, Tenant), at, object{
		"sender": object{"sender_id": object{"open_id": in.From}, "sender_type": "user", "tenant_key": cmp.Or(in.Tenant, Tenant)},
		"message": object{
			"message_id": m.id, "chat_id": m.chat, "chat_type": map[bool]string{true: "p2p", false: "group"}[in.Group == ""],
			"thread_id": in.Thread, "parent_id": in.Parent, "create_time": encode(at.UnixMilli()),
			"message_type": in.Type, "content": in.Content, "mentions": mentions,
		},
	}}
}
