package api

// Headers of the requests that start or follow a run, and of their answers.
const (
	IdempotencyHeader  = "Idempotency-Key"
	ResumeHeader       = "Last-Event-ID"
	ConversationHeader = "X-Session-Id"
	RunHeader          = "X-Run-Id"
)
