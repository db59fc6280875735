package tool

import "errors"

// Transient marks a failure that another try may not meet.
func Transient(err error) error { return transient{err} }

// IsTransient reports whether err's chain went through [Transient].
func IsTransient(err error) bool {
	_, ok := errors.AsType[transient](err)
	return ok
}

type transient struct{ error }

func (t transient) Unwrap() error { return t.error }
