package protocol

import (
	"errors"
	"fmt"
)

// Error is a failure whose message may be shown to a user. The text of any
// other error stays in the server's log.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// RetryAfter is in seconds; zero gives no advice.
	RetryAfter int `json:"retry_after,omitempty"`

	// The rest is for the request that failed, and is not stored.

	// Phrase is what Message was made from.
	Phrase Phrase `json:"-"`
	// Fields are the parts of the request that are at fault.
	Fields []FieldError `json:"-"`
	// TooLarge tells apart the refusals of [CodeInvalid] that are about size.
	TooLarge bool `json:"-"`
}

// FieldError says what is wrong with one field of a request.
type FieldError struct {
	Field    string // a path such as config.memory.type or tool_ids[2]
	Problem  Phrase
	Rejected any // nil if it was absent, or might be a secret
}

// Phrase is English text that can still be translated. So can its arguments,
// where they are Phrases or Errors.
type Phrase struct {
	Format string
	Args   []any
}

// Phrasef returns a Phrase. Its format should be a literal, by which translations find it.
func Phrasef(format string, args ...any) Phrase { return Phrase{format, args} }

func (p Phrase) String() string { return fmt.Sprintf(p.Format, p.Args...) }

// Errorf returns an Error with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Phrase: Phrase{format, args}}
}

// TooLarge refuses something for being over a limit in bytes.
func TooLarge(what string, limit int) *Error {
	err := Errorf(CodeInvalid, "%s can be at most %d bytes", Phrase{Format: what}, limit)
	err.TooLarge = true
	return err
}

// At returns a copy of the error that blames a field, whose value it may show.
func (e *Error) At(field string, rejected any) *Error {
	blamed := *e
	blamed.Fields = []FieldError{{field, Phrase{"%v", []any{e}}, rejected}}
	return &blamed
}

func (e *Error) Error() string { return e.Message }

// Public returns the Error in err's chain, or else a bare internal error.
func Public(err error) *Error {
	if public, ok := errors.AsType[*Error](err); ok {
		return public
	}
	return Errorf(CodeInternal, "internal error")
}

// HasCode reports whether err's chain holds an Error with that code.
func HasCode(err error, code Code) bool {
	public, ok := errors.AsType[*Error](err)
	return ok && public.Code == code
}
