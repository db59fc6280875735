package protocol

import (
	"errors"
	"fmt"
)

// Code is an error code that clients see.
type Code int

// General codes.
const (
	CodeInvalid          Code = 10000
	CodeUnauthenticated  Code = 10001
	CodeForbidden        Code = 10002
	CodeNotFound         Code = 10003
	CodeMethodNotAllowed Code = 10004
	CodeConflict         Code = 10005
	CodeTooMany          Code = 10006
	CodeInternal         Code = 10007
	CodeUnavailable      Code = 10008

	CodeAgentNotFound Code = 20001
)

// Codes for failures of a model provider.
const (
	CodeModelNotFound    Code = 60002
	CodeModelKey         Code = 60003
	CodeModelUnreachable Code = 60004
	CodeModelRateLimit   Code = 60005
	CodeModelResponse    Code = 60006
	CodeModelParameters  Code = 60007
)

// Error is a failure whose message may be shown to a user. The text of any
// other error stays in the server's log.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// RetryAfter is in seconds; zero gives no advice.
	RetryAfter int `json:"retry_after,omitempty"`
	// TooLarge tells apart the refusals of [CodeInvalid] that are about size.
	TooLarge bool `json:"-"`
}

// TooLarge refuses something for being over a limit in bytes.
func TooLarge(what string, limit int) *Error {
	return &Error{Code: CodeInvalid, Message: fmt.Sprintf("%s can be at most %d bytes", what, limit), TooLarge: true}
}

// Errorf returns an Error with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Public returns the Error in err's chain, or else a bare internal error.
func Public(err error) *Error {
	if public, ok := errors.AsType[*Error](err); ok {
		return public
	}
	return &Error{Code: CodeInternal, Message: "internal error"}
}

// HasCode reports whether err's chain holds an Error with that code.
func HasCode(err error, code Code) bool {
	public, ok := errors.AsType[*Error](err)
	return ok && public.Code == code
}
