package feishu

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/larkpal/larkpal/adapters/feishu/card"
	"github.com/larkpal/larkpal/adapters/feishu/ledger"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const listedSessions = 10

// command gets what was said after its name.
type command func(*reading, context.Context, content) (*ledger.Delivery, error)

var commands = map[string]command{
	"/new": (*reading).begin, "/stop": (*reading).stop, "/status": (*reading).status, "/agent": (*reading).agent, "/help": (*reading).help,
	"/sessions": directOnly((*reading).sessions), "/switch": directOnly((*reading).switchTo), "/mirror": directOnly((*reading).mirror),
}

// cutCommand returns nil for text that is a prompt, even if it begins with a slash.
func cutCommand(text string) (c command, argument string) {
	end := strings.IndexFunc(text+" ", unicode.IsSpace)
	name := strings.Replace(strings.ToLower(text[:end]), "／", "/", 1) // as a Chinese keyboard may write it
	return commands[name], strings.TrimSpace(text[end:])
}

// directOnly keeps a user's other conversations out of groups.
func directOnly(c command) command {
	return func(r *reading, ctx context.Context, said content) (*ledger.Delivery, error) {
		if !r.letter.Place.Direct() {
			return r.notice(r.Say("That works only in your direct chat with me, outside threads.", "该命令只能在与我的单聊中使用（不含话题）。")), nil
		}
		return c(r, ctx, said)
	}
}

func (r *reading) help(context.Context, content) (*ledger.Delivery, error) {
	return r.notice(r.Say(`Ask me anything. In a group, mention me.

/new [prompt]: begin a new conversation
/stop: stop the answer
/status: show where you are
/agent [name]: list the agents, or pick one

In our direct chat:
/sessions: list your conversations
/switch number: go on with one of them
/mirror on|off: show what this conversation gets from other devices`, `直接向我提问即可，在群里请 @ 我。

/new [问题]：开始新会话
/stop：停止回答
/status：查看当前状态
/agent [名称]：列出或选择智能体

仅限单聊：
/sessions：列出你的会话
/switch 序号：切换到其中一个会话
/mirror on|off：是否显示当前会话在其他设备上的问答`)), nil
}

func (r *reading) begin(ctx context.Context, said content) (*ledger.Delivery, error) {
	err := r.update(ctx, func(s *ledger.Seat) {
		s.Conversation, s.Epoch, s.Language = "", r.letter.ID, cmp.Or(languageOf(said.text), s.Language)
	})
	if err == nil && (said.text != "" || said.resources != nil) {
		return r.prompt(ctx, said)
	}
	return r.notice(r.Say("Your next message begins a new conversation.", "下一条消息将开始一个新会话。")), err
}

func (r *reading) stop(ctx context.Context, _ content) (*ledger.Delivery, error) {
	said, err := r.stopRun(ctx, run.Cancellation{User: r.letter.Place.User, Conversation: r.seat.Conversation, Key: ledger.KeyPrefix + r.letter.ID})
	if protocol.HasCode(err, protocol.CodeNotFound) {
		err = nil
	}
	return r.notice(said(r.Voice)), err
}

func (r *reading) status(ctx context.Context, _ content) (*ledger.Delivery, error) {
	c, err := r.current(ctx, r.seat)
	if err != nil {
		return nil, err
	}
	agents, chosen, err := r.agents(ctx)
	if err != nil {
		return nil, err
	}
	state := r.Say("idle", "空闲")
	if c != nil && c.ActiveRun != "" {
		state = r.Say("answering", "回答中")
	}
	agent := chosen
	if at := slices.IndexFunc(agents, func(a Agent) bool { return a.ID == chosen }); at >= 0 {
		agent = agents[at].Name
	}
	place := r.letter.Place
	text := r.Say("State: %s\nAgent: %s\n", "状态：%s\n智能体：%s\n", state, agent)
	if place.Direct() {
		text += r.Say("Conversation: %s\nMirror: %s\n", "会话：%s\n多端同步：%s\n", r.title(c), map[bool]string{false: "on", true: "off"}[r.seat.MirrorOff])
	}
	return r.notice(text + fmt.Sprintf("tenantKey: %s\nopenId: %s\nchatId: %s", place.User.Tenant, place.User.OpenID, r.letter.Chat)), nil
}

func (r *reading) title(c *protocol.Conversation) string {
	if c == nil || c.Title == "" {
		return r.Say("(new)", "（新会话）")
	}
	return c.Title
}

func (r *reading) sessions(ctx context.Context, _ content) (*ledger.Delivery, error) {
	page, _, err := r.cfg.Runs.Conversations(ctx, r.letter.Place.User, "", listedSessions)
	if len(page) == 0 {
		return r.notice(r.Say("You have no conversations yet.", "你还没有会话。")), err
	}
	var ids, lines []string
	for i, c := range page {
		ids, lines = append(ids, c.ID), append(lines, item(i, r.title(c), c.ID == r.seat.Conversation))
	}
	err = r.update(ctx, func(s *ledger.Seat) { s.Listed = ids })
	return r.notice(strings.Join(lines, "\n") + r.Say("\n\n/switch and a number goes on with one.", "\n\n发送 /switch 加序号即可切换。")), err
}

func item(index int, name string, current bool) string {
	line := fmt.Sprintf("%d. %s", index+1, card.OneLine(name))
	if current {
		line += " ◀"
	}
	return line
}

// numbered returns the item that a number from 1 stands for.
func numbered[T any](items []T, number string) (item T, ok bool) {
	n, err := strconv.Atoi(number)
	if err != nil || n < 1 || n > len(items) {
		return item, false
	}
	return items[n-1], true
}

func (r *reading) switchTo(ctx context.Context, said content) (*ledger.Delivery, error) {
	id, _ := numbered(r.seat.Listed, said.text)
	c, err := r.current(ctx, &ledger.Seat{Place: r.letter.Place, Conversation: cmp.Or(id, said.text)})
	if c == nil {
		return r.notice(r.Say("There is no such conversation. /sessions lists yours, with their numbers.", "没有这个会话。发送 /sessions 查看会话及序号。")), err
	}
	err = r.update(ctx, func(s *ledger.Seat) { s.Conversation, s.Epoch, s.Agent = c.ID, r.letter.ID, "" })
	return r.notice(r.Say("Now in: %s", "已切换到：%s", r.title(c))), err
}

func (r *reading) mirror(ctx context.Context, said content) (*ledger.Delivery, error) {
	var err error
	if off, given := map[string]bool{"on": false, "off": true}[strings.ToLower(said.text)]; given {
		err = r.update(ctx, func(s *ledger.Seat) { s.MirrorOff = off })
	}
	if r.seat.MirrorOff {
		return r.notice(r.Say("Mirroring is off: only what you ask here is shown. /mirror on changes that.", "多端同步已关闭：只显示在这里提出的问题。发送 /mirror on 开启。")), err
	}
	return r.notice(r.Say("Mirroring is on: this conversation's answers for other devices, tasks and schedules are shown here. /mirror off changes that.",
		"多端同步已开启：当前会话来自其他设备、任务和定时任务的问答也会显示在这里。发送 /mirror off 关闭。")), err
}

// agents returns what /agent offers, the runtime first, and the id of the one that would answer now.
func (r *reading) agents(ctx context.Context) (offered []Agent, chosen string, err error) {
	published, err := r.cfg.Agents(ctx, r.letter.Place.User.Tenant)
	if err != nil {
		return nil, "", err
	}
	c, err := r.current(ctx, r.seat)
	c = cmp.Or(c, new(protocol.Conversation))
	return append([]Agent{{run.DefaultAgent, run.DefaultAgent}}, published...), cmp.Or(r.seat.Agent, c.Agent, run.DefaultAgent), err
}

func (r *reading) agent(ctx context.Context, said content) (*ledger.Delivery, error) {
	offered, chosen, err := r.agents(ctx)
	if err != nil {
		return nil, err
	}
	picked, ok := numbered(offered, said.text)
	if at := slices.IndexFunc(offered, func(a Agent) bool { return a.ID == said.text || strings.EqualFold(a.Name, said.text) }); at >= 0 {
		picked, ok = offered[at], true
	}
	if ok {
		err := r.update(ctx, func(s *ledger.Seat) { s.Agent = picked.ID })
		return r.notice(r.Say("%s answers from now on.", "接下来由 %s 回答。", picked.Name)), err
	}
	if len(offered) == 1 {
		return r.notice(r.Say(
			"Your organisation has no published agent yet. An admin makes and publishes one at %s, after signing in with Feishu. "+
				"The operator names the admins in LARK_ADMINS; your openId is %s.",
			"你的企业还没有已发布的智能体。管理员可用飞书登录 %s 创建并发布。管理员由运维在 LARK_ADMINS 中指定，你的 openId 是 %s。",
			r.cfg.ConsoleURL, r.letter.Place.User.OpenID)), nil
	}
	var lines []string
	if said.text != "" {
		lines = append(lines, r.Say("There is no such agent.", "没有这个智能体。"))
	}
	for i, a := range offered {
		lines = append(lines, item(i, a.Name, a.ID == chosen))
	}
	return r.notice(strings.Join(lines, "\n") + r.Say("\n\n/agent and a number or a name picks one.", "\n\n发送 /agent 加序号或名称即可选择。")), nil
}
