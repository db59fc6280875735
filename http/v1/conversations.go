package v1

import (
	"context"
	"net/http"
	"reflect"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// History reads a user's listed conversations. Any other is [protocol.CodeNotFound].
type History interface {
	ListedConversation(ctx context.Context, user protocol.User, id string) (*protocol.Conversation, error)
	ConversationPage(ctx context.Context, user protocol.User, q catalog.Query) (catalog.Page[*protocol.Conversation], error)
	Message(ctx context.Context, user protocol.User, conversation, id string) (run.Message, error)
	MessagePage(ctx context.Context, user protocol.User, conversation string, q catalog.Query) (catalog.Page[run.Message], error)
}

type conversationView struct {
	ID        string  `json:"id"`
	Title     string  `json:"title"`
	Agent     *string `json:"agent_id" doc:"Who answers a prompt that names no agent. Null is the node's runtime."`
	ActiveRun *string `json:"active_run_id"`
	CreatedAt Time    `json:"created_at"`
	UpdatedAt Time    `json:"updated_at"`
}

type conversationOpening struct {
	Title string `json:"title" required:"false"`
	Agent string `json:"agent_id" required:"false"`
}

type conversationSpec struct {
	Title string `json:"title" required:"false" doc:"An empty title is replaced by the start of the next prompt."`
}

func viewConversation(c *protocol.Conversation, err error) (conversationView, error) {
	if err != nil {
		return conversationView{}, err
	}
	return conversationView{c.ID, c.Title, protocol.OrNull(c.Agent), protocol.OrNull(c.ActiveRun), Time(c.CreatedAt), Time(c.UpdatedAt)}, nil
}

type conversationRoutes struct {
	runs    *run.Manager
	history History
	spec    *form
}

// AddConversations adds the routes of conversations and their messages, which are their user's alone.
func (a *API) AddConversations(runs *run.Manager, history History) {
	const all, one = "/conversations", "/conversations/{conversation_id}"
	c := conversationRoutes{runs, history, a.document.form(reflect.TypeFor[conversationSpec](), reflect.TypeFor[conversationView]())}
	op := func(method, path, id, summary string) operation {
		return operation{Method: method, Path: path, ID: id, Summary: summary, Role: auth.RoleUser}
	}
	create := op(http.MethodPost, all, "createConversation", "Create one conversation")
	create.Status, create.Codes = http.StatusCreated, []protocol.Code{protocol.CodeAgentNotFound}
	handle(a, create, c.create)
	handleList(a, op(http.MethodGet, all, "listConversation", "List each conversation"),
		listRules{Exact: []string{"agent_id"}, Text: []string{"title"}, Times: catalogTimes, Sorts: []string{catalog.ByUpdate, catalog.ByCreation, "title"}}, c.list)
	handle(a, op(http.MethodGet, one, "getConversation", "Read one conversation"), func(ctx context.Context, r *request, _ none) (conversationView, error) {
		return viewConversation(c.find(ctx, r))
	})
	add(a, op(http.MethodPatch, one, "updateConversation", "Rename one conversation"), c.spec.patchReference(), nil, c.rename)
	handle(a, op(http.MethodDelete, one, "deleteConversation", "Delete one conversation"), c.remove)
	handleList(a, op(http.MethodGet, one+"/messages", "listMessage", "List each message"),
		listRules{Sorts: []string{catalog.ByCreation}, Ascending: true}, c.listMessages)
	handle(a, op(http.MethodGet, one+"/messages/{message_id}", "getMessage", "Read one message"), c.getMessage)
}

func (c conversationRoutes) find(ctx context.Context, r *request) (*protocol.Conversation, error) {
	return c.history.ListedConversation(ctx, r.Caller.User(), r.Var("conversation_id"))
}

func (c conversationRoutes) create(ctx context.Context, r *request, in conversationOpening) (conversationView, error) {
	return viewConversation(c.runs.Open(ctx, run.Opening{
		User: r.Caller.User(), Title: in.Title, Agent: in.Agent, Key: r.Header.Get(api.IdempotencyHeader), Admin: r.Caller.IsAdmin(),
	}))
}

func (c conversationRoutes) list(ctx context.Context, r *request, q catalog.Query) (catalog.Page[conversationView], error) {
	for i, filter := range q.Filters {
		if filter.Field == "agent_id" && filter.Value == run.DefaultAgent {
			q.Filters[i].Value = ""
		}
	}
	found, err := c.history.ConversationPage(ctx, r.Caller.User(), q)
	if err != nil {
		return catalog.Page[conversationView]{}, err
	}
	return catalog.MapPage(found, func(c *protocol.Conversation) (conversationView, error) { return viewConversation(c, nil) })
}

func (c conversationRoutes) rename(r *request) (conversationView, error) {
	changes, err := readObject(r, api.MaxBody)
	if err != nil {
		return conversationView{}, err
	}
	current, err := c.find(r.Context(), r)
	if err != nil {
		return conversationView{}, err
	}
	if agent, given := changes["agent_id"]; given && agent != current.Agent && (agent != nil || current.Agent != "") {
		return conversationView{}, protocol.Errorf(protocol.CodeInvalid, "a conversation changes its agent with a prompt that names another").At("agent_id", agent)
	}
	var spec conversationSpec
	if err := c.spec.patch(conversationSpec{current.Title}, changes, &spec); err != nil || spec.Title == current.Title {
		return viewConversation(current, err)
	}
	return viewConversation(c.runs.RenameConversation(r.Context(), r.Caller.User(), current.ID, spec.Title))
}

func (c conversationRoutes) remove(ctx context.Context, r *request, _ none) (none, error) {
	found, err := c.find(ctx, r)
	if err != nil {
		return none{}, err
	}
	return none{}, c.runs.DeleteConversation(ctx, r.Caller.User(), found.ID)
}

func (c conversationRoutes) listMessages(ctx context.Context, r *request, q catalog.Query) (catalog.Page[MessageView], error) {
	found, err := c.history.MessagePage(ctx, r.Caller.User(), r.Var("conversation_id"), q)
	if err != nil {
		return catalog.Page[MessageView]{}, err
	}
	return catalog.MapPage(found, func(m run.Message) (MessageView, error) { return newMessageView(m.Run, m.Role), nil })
}

func (c conversationRoutes) getMessage(ctx context.Context, r *request, _ none) (MessageView, error) {
	m, err := c.history.Message(ctx, r.Caller.User(), r.Var("conversation_id"), r.Var("message_id"))
	if err != nil {
		return MessageView{}, err
	}
	return newMessageView(m.Run, m.Role), nil
}
