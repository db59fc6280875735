// Package ledger is what the Feishu bot keeps in the database, so that any node
// can go on where another stopped. It is apart from the bot so that a store
// need not link Feishu's SDK.
package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/locale"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// KeyPrefix begins the idempotency key of each run that the bot submits.
	KeyPrefix = "feishu:"
	// MaxWaiting bounds the unread messages of one place.
	MaxWaiting = 200
)

// ErrDeposed says that the caller is no longer the speaker.
var ErrDeposed = errors.New("another node speaks for the bot")

// Store is safe to call from many nodes at once. Each method is atomic and durable.
type Store interface {
	hub.Archive
	Conversation(ctx context.Context, user protocol.User, id string) (*protocol.Conversation, error)

	// ElectSpeaker gives the node the lease if it has it or nobody has, and returns who has it then.
	ElectSpeaker(ctx context.Context, node string, lease time.Duration) (speaker string, err error)

	// AddLetter stores a message, unless one with its ID or Fingerprint is known.
	AddLetter(ctx context.Context, l Letter) error
	// NextLetters returns the oldest unread letter of each place, unless it has been postponed.
	NextLetters(ctx context.Context, limit int) ([]Letter, error)
	PostponeLetter(ctx context.Context, id string, by time.Duration) error
	// CloseLetter marks a letter as read, and adds the reply to it if there is one.
	CloseLetter(ctx context.Context, id string, reply *Delivery) error

	// UpdateSeat applies change to a place's seat, which it makes if there is none, and returns the result.
	UpdateSeat(ctx context.Context, place Place, change func(*Seat)) (*Seat, error)
	// DirectSeat returns the seat of the direct chat with this id, or nil.
	DirectSeat(ctx context.Context, chat string) (*Seat, error)

	// Unshown returns what direct chats should show and have no delivery for: the
	// runs of mirrored conversations that changed at since or later and that the bot
	// did not submit, and the open approvals of unlisted conversations.
	Unshown(ctx context.Context, since time.Time) ([]Sighting, error)
	// AddDelivery stores a delivery, unless one with its ID is known.
	AddDelivery(ctx context.Context, d *Delivery) error
	// OpenDeliveries returns the ids of those that are not closed, oldest first.
	OpenDeliveries(ctx context.Context, limit int) ([]string, error)
	// OpenDelivery returns nil for one that is closed or unknown.
	OpenDelivery(ctx context.Context, id string) (*Delivery, error)
	// SaveDelivery stores a delivery's progress, or returns [ErrDeposed] if the node is not the speaker.
	SaveDelivery(ctx context.Context, node string, d *Delivery) error
	// RunShownIn returns the run whose answer begins in a message, or "".
	RunShownIn(ctx context.Context, message string) (string, error)

	// ForgetClosed drops the letters and deliveries that were closed more than age ago.
	ForgetClosed(ctx context.Context, age time.Duration) error
}

// Place is one user in one chat or thread.
type Place struct {
	User   protocol.User `json:"user"`
	Group  string        `json:"group,omitempty"` // empty in the user's direct chat
	Thread string        `json:"thread,omitempty"`
}

// Key names the place.
func (p Place) Key() string {
	return string(protocol.Marshal([]string{p.User.Tenant, p.User.OpenID, p.Group, p.Thread}))
}

// Direct reports whether the place is a direct chat, outside any thread.
func (p Place) Direct() bool { return p.Group == "" && p.Thread == "" }

// Letter is a message to the bot.
type Letter struct {
	ID string `json:"id"`
	// Fingerprint is the same if Feishu sends the message again under another id.
	Fingerprint string    `json:"-"`
	Place       Place     `json:"place"`
	UserID      string    `json:"user_id,omitempty"`
	Chat        string    `json:"chat"`
	Parent      string    `json:"parent,omitempty"` // the message that it replies to
	SentAt      time.Time `json:"sent_at"`
	Body        Body      `json:"body"`
	Postponed   int       `json:"-"` // how many times
}

// Body is a message as Feishu writes it.
type Body struct {
	Type     string    `json:"type"`
	Content  string    `json:"content"` // JSON
	Mentions []Mention `json:"mentions,omitempty"`
}

// Mention is who a key in a Body's content stands for.
type Mention struct {
	Key    string `json:"key"`
	OpenID string `json:"open_id"`
	Name   string `json:"name"`
}

// Seat is what the bot remembers of a place.
type Seat struct {
	Place    Place           `json:"place"`
	Guest    bool            `json:"guest,omitempty"` // admitted only while their tenant is listed
	Chat     string          `json:"chat,omitempty"`  // empty if the user has only logged in
	Language locale.Language `json:"language,omitempty"`

	// Conversation is the current one. If it is empty or deleted, the next prompt
	// makes one, with Epoch in its idempotency key.
	Conversation string `json:"conversation,omitempty"`
	Epoch        string `json:"epoch,omitempty"`
	// Agent is named in each prompt. Empty leaves the choice to the conversation.
	Agent     string `json:"agent,omitempty"`
	MirrorOff bool   `json:"mirror_off,omitempty"`
	// Listed are the conversations that /sessions last showed, which /switch counts in.
	Listed []string `json:"listed,omitempty"`
}

// Mirrored returns the conversation whose runs from elsewhere are shown here, or "".
func (s *Seat) Mirrored() string {
	if !s.Place.Direct() || s.MirrorOff {
		return ""
	}
	return s.Conversation
}

// Sighting is a run, or one approval of it, that belongs in a direct chat.
type Sighting struct {
	Seat          Seat
	Run, Approval string
}

// Delivery is something that the bot owes a place, and how far it has come.
// It is a Notice, or one Approval of a Run, or else the whole Run.
type Delivery struct {
	ID       string          `json:"id"`
	Place    Place           `json:"place"`
	Language locale.Language `json:"language"`
	ReplyTo  string          `json:"reply_to,omitempty"`

	Notice   string `json:"notice,omitempty"`
	Run      string `json:"run,omitempty"`
	Approval string `json:"approval,omitempty"`
	Mirrored bool   `json:"mirrored,omitempty"` // the run was begun elsewhere

	Card      string          `json:"card,omitempty"`     // the streaming card
	NoCard    bool            `json:"no_card,omitempty"`  // Feishu refused one
	Message   string          `json:"message,omitempty"`  // in which the answer begins
	Sequence  int             `json:"sequence,omitempty"` // no operation on the card has a higher one
	Pages     int             `json:"pages,omitempty"`    // of the final text that have arrived
	Form      Form            `json:"form,omitzero"`
	Requests  map[string]*Ask `json:"requests,omitempty"` // by approval
	Closed    bool            `json:"-"`
	CreatedAt time.Time       `json:"-"`
}

// Ask is an approval that has a card.
type Ask struct {
	Approval protocol.Approval `json:"approval"`
	Message  string            `json:"message,omitempty"`
	Form     Form              `json:"form,omitzero"`
	Settled  bool              `json:"settled,omitempty"` // the card shows the decision
}

// Form is how much has been left out of a card because Feishu refused it.
type Form struct {
	Masked bool `json:"masked,omitempty"` // email addresses and telephone numbers
	Plain  bool `json:"plain,omitempty"`  // Markdown
	Bare   bool `json:"bare,omitempty"`   // all text but a link to it
}
