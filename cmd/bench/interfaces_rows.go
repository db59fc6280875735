package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

const (
	// usualMessages gives the admin usualConversations, and one more of usualTurns.
	usualMessages, usualConversations, usualTurns = 5000, 1000, 1375
	// tokensPerChunk makes a long answer's chunks about 20 bytes, so that the model is not all that is timed.
	tokensPerChunk = 5
	devices        = 5 // of each user who resumes
)

// interfaceRows ends with those that restart the node.
func interfaceRows() (rows []row) {
	for _, c := range channels {
		rows = append(rows,
			row{name: c.name + ".short-turns", unit: "turn", grows: "users at once", size: 8, prepare: c.crowd(shortTurn, 1)},
			row{name: c.name + ".long-answer", unit: "KB", grows: "KB", size: 200, prepare: c.longAnswer})
		if fast := (order{Chunks: 500, Tokens: 1, Pause: time.Second / 500}); c.streams {
			rows = append(rows, row{name: c.name + ".500-tokens-a-second", unit: "token", grows: "users at once", size: 4, prepare: c.crowd(fast, fast.Chunks)})
		}
	}
	const conversations, turns = "conversations of the user", "turns in the conversation"
	return append(rows,
		row{name: "turn.long-conversation", unit: "turn", grows: turns, size: usualTurns, prepare: turn(func(at *bed) string { return at.history.long })},
		row{name: "history.gateway", unit: "page", grows: turns, size: usualTurns, prepare: page("/api/chat/history?session_id={long}")},
		row{name: "history.v1", unit: "page", grows: turns, size: usualTurns, prepare: page("/api/v1/conversations/{long}/messages?page=50")},
		row{name: "list.gateway", unit: "page", grows: conversations, size: usualConversations, prepare: page("/api/chat/sessions")},
		row{name: "list.v1", unit: "page", grows: conversations, size: usualConversations, prepare: page("/api/v1/conversations")},
		row{name: "list.v1-search", unit: "page", grows: conversations, size: usualConversations, prepare: page("/api/v1/conversations?title_like=77"), linear: true},
		row{name: "live", unit: "snapshot", grows: conversations, size: usualConversations, prepare: page("/api/v1/live")},
		row{name: "connect", unit: "socket", grows: conversations, size: usualConversations, prepare: connect},
		row{name: "turn.many-conversations", unit: "turn", grows: conversations, size: usualConversations, prepare: turn(func(*bed) string { return "" })},
		row{name: "upload", unit: "chunk", grows: "chunks in the document", size: 500, prepare: upload},
		row{name: "retrieval", unit: "query", grows: "chunks in the base", size: 1000, prepare: retrieval, linear: true},
		row{name: "workflow", unit: "node", grows: "nodes", size: shortChain, prepare: workflow},
		row{name: "resume", unit: "client", grows: "clients at once", size: 500, prepare: resume, once: true},
		row{name: "start-up", unit: "start", grows: "stored messages", size: usualMessages, prepare: startUp, once: true},
		row{name: "feishu", unit: "message", grows: "users at once", size: 10, prepare: feishuInbound},
	)
}

// together runs f(0) to f(n-1) at once.
func together(n int, f func(i int) error) error {
	var all errgroup.Group
	for i := range n {
		all.Go(func() error { return f(i) })
	}
	return all.Wait()
}

func (c channel) newUser(ctx context.Context, at *bed) (talk, error) {
	p, err := at.signIn(ctx, rand.Text())
	if err != nil {
		return nil, err
	}
	say, err := c.open(p, ctx)
	if err != nil {
		return nil, err
	}
	return say, say.want(ctx, "", shortTurn) // which warms up
}

// crowd has users give an order, which is worth some units, all at once.
func (c channel) crowd(o order, units int) func(context.Context, *bed, int) (work, error) {
	return func(ctx context.Context, at *bed, size int) (work, error) {
		users, err := each(size, func(int) (talk, error) { return c.newUser(ctx, at) })
		return func(ctx context.Context) (int, error) {
			return size * units, together(size, func(i int) error { return users[i].want(ctx, "", o) })
		}, err
	}
}

func (c channel) longAnswer(ctx context.Context, at *bed, kb int) (work, error) {
	sample := order{Chunks: 1000, Tokens: tokensPerChunk}
	o := order{Chunks: kb * 1000 * sample.Chunks / len(sample.answer()), Tokens: tokensPerChunk}
	say, err := c.newUser(ctx, at)
	return func(ctx context.Context) (int, error) { return kb, say.want(ctx, "", o) }, err
}

// warm does the work once before it is measured.
func warm(ctx context.Context, do work) (work, error) {
	_, err := do(ctx)
	return do, err
}

func (at *bed) admin() person { return person{at.address, at.token} }

func turn(conversation func(*bed) string) func(context.Context, *bed, int) (work, error) {
	return func(ctx context.Context, at *bed, _ int) (work, error) {
		say, err := at.admin().overSocket(ctx)
		if err != nil {
			return nil, err
		}
		return warm(ctx, func(ctx context.Context) (int, error) { return 1, say.want(ctx, conversation(at), shortTurn) })
	}
}

func page(path string) func(context.Context, *bed, int) (work, error) {
	return func(ctx context.Context, at *bed, _ int) (work, error) {
		return warm(ctx, func(ctx context.Context) (int, error) {
			_, err := at.do(ctx, "GET", strings.Replace(path, "{long}", at.history.long, 1), at.token, "")
			return 1, err
		})
	}
}

func connect(ctx context.Context, at *bed, _ int) (work, error) {
	return warm(ctx, func(ctx context.Context) (int, error) {
		ctx, hangUp := context.WithCancel(ctx)
		defer hangUp()
		_, err := larkpalClient{at.address}.openSocket(ctx, at.token)
		return 1, err
	})
}

// upload lasts until the document is indexed.
func upload(ctx context.Context, at *bed, chunks int) (work, error) {
	document := strings.Join(newCorpus(chunks).chunks, "\n\n")
	base, err := at.newBase(ctx, map[string]any{"name": "uploads"})
	return func(ctx context.Context) (int, error) { return chunks, base.fill(ctx, []string{document}) }, err
}

func retrieval(ctx context.Context, at *bed, chunks int) (work, error) {
	c := newCorpus(chunks)
	base, err := at.newBase(ctx, map[string]any{"name": "searched"})
	if err := cmp.Or(err, base.fill(ctx, c.documents)); err != nil {
		return nil, err
	}
	asked := 0
	return warm(ctx, func(ctx context.Context) (int, error) {
		asked++
		_, err := base.search(ctx, "keyword", c.queries[asked%len(c.queries)])
		return 1, err
	})
}

func workflow(ctx context.Context, at *bed, nodes int) (work, error) {
	calculator, err := at.create(ctx, "/api/v1/tools", `{"name": "calculator", "type": "builtin"}`)
	if err != nil {
		return nil, err
	}
	w, err := at.publishChain(ctx, nodes-2, "tool", "", `{"tool_id": "`+calculator+`", "inputs": {"expression": "{{input.n}} + 1"}}`)
	if err != nil {
		return nil, err
	}
	return warm(ctx, func(ctx context.Context) (int, error) { return nodes, w.execute(ctx, at.restClient) })
}

// resume has clients that left in the middle of an answer come back to a node that has restarted,
// which is the worst case: it has no log of theirs, and knows none of their tokens.
func resume(ctx context.Context, at *bed, clients int) (work, error) {
	type leaver struct{ token, cursor string }
	users, err := each(clients/devices, func(int) (leaver, error) {
		ctx, hangUp := context.WithCancel(ctx)
		defer hangUp()
		p, err := at.signIn(ctx, rand.Text())
		if err != nil {
			return leaver{}, err
		}
		s, err := p.dial(ctx, "")
		if err != nil {
			return leaver{}, err
		}
		var heard hearing
		sent := s.send("", shortTurn.String())
		start, began := heard.until(s, "chat.start")
		_, ended := heard.until(s, "chat.end")
		return leaver{p.token, gjson.Get(start, "cursor").Str}, cmp.Or(sent, began, ended)
	})
	if err != nil {
		return nil, err
	}
	want := shortTurn.answer()
	return func(ctx context.Context) (int, error) {
		return clients, together(clients, func(i int) error {
			user := users[i/devices]
			s, err := person{at.address, user.token}.dial(ctx, "cursor="+url.QueryEscape(user.cursor))
			if err != nil {
				return err
			}
			var heard hearing
			_, err = heard.until(s, "chat.end")
			return cmp.Or(err, sameText(heard.String(), want))
		})
	}, at.restart(at.life, at.spec)
}

// startUp lasts from the start of the process until it is ready.
func startUp(_ context.Context, at *bed, _ int) (work, error) {
	return func(context.Context) (int, error) { return 1, at.start(at.life, at.spec) }, at.stop()
}

// feishuInbound lasts from a message's event until its answer's final card.
func feishuInbound(ctx context.Context, at *bed, users int) (work, error) {
	spec := at.spec
	at.connectFeishu(&spec)
	if err := at.restart(at.life, spec); err != nil {
		return nil, err
	}
	return func(ctx context.Context) (int, error) {
		return users, together(users, func(i int) error { return at.askFeishu(ctx, fmt.Sprint("ou_", i)) })
	}, at.askFeishu(ctx, "ou_first")
}
