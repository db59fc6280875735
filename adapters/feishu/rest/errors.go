package rest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// Error is a call that Feishu answered with a refusal.
type Error struct {
	Status, Code int
	// Message is Feishu's. It may quote what was sent, so Error leaves it out.
	Message string
}

func (e *Error) Error() string {
	return fmt.Sprintf("Feishu answered with status %d and code %d", e.Status, e.Code)
}

// Fault is the kind of a failure, which says what to do about it.
type Fault int

// The faults.
const (
	Passing     Fault = iota // try again; any error that is not Feishu's refusal is this
	Refused                  // for a reason that is not known here
	BadToken                 // the client deals with it
	NoScope                  // the app lacks a permission, or is turned off
	BadContent               // too large, or with something that a card cannot hold
	Audited                  // the tenant's content audit objects
	Recalled                 // the message is no more
	Unreachable              // the bot may not write to the chat
	NotStreaming
	StaleSequence
)

const codeRateLimited = 99991400

var faults = map[Fault][]int{
	Passing:       {codeRateLimited, 99991403, 230020, 230049, 200810, 300120},
	BadToken:      {99991661, 99991663, 99991664, 99991665},
	NoScope:       {99991401, 99991662, 99991672, 99991673, 230006, 230027},
	BadContent:    {11310, 100290, 200220, 200570, 200860, 230025, 230099, 300305},
	Audited:       {230022, 230028},
	Recalled:      {230011, 230110, 231003},
	Unreachable:   {230002, 230013, 230018, 230029, 230034, 230035, 230038, 230053, 230075, 232009},
	NotStreaming:  {200510, 200850, 300309},
	StaleSequence: {300317},
}

// FaultOf classifies an error that is not nil.
func FaultOf(err error) Fault {
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		return Passing
	}
	for fault, codes := range faults {
		if slices.Contains(codes, refusal.Code) {
			return fault
		}
	}
	if refusal.Status == http.StatusTooManyRequests || refusal.Status >= http.StatusInternalServerError || refusal.Code == 0 {
		return Passing
	}
	return Refused
}
