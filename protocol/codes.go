package protocol

// Code is an error code that clients see.
type Code int

// General codes.
const (
	CodeInvalid Code = 10000 + iota
	CodeUnauthenticated
	CodeForbidden
	CodeNotFound
	CodeMethodNotAllowed
	CodeConflict
	CodeTooMany
	CodeInternal
	CodeUnavailable
)

// Codes about agents.
const (
	CodeAgentNotFound Code = 20001 + iota
	CodeAgentNameTaken
	CodeAgentInvalid
	CodeAgentModel
	CodeAgentTool
	CodeAgentPublished
	CodeAgentPromptEmpty
	CodeAgentTemplate
)

// Codes about workflows.
const (
	CodeWorkflowNotFound Code = 30001 + iota
	CodeWorkflowNameTaken
	CodeWorkflowCycle
	CodeWorkflowNode
	CodeWorkflowUnconnected
	CodeWorkflowExecuting
	CodeExecutionNotFound
	CodeWorkflowUnpublished
)

// Codes about tools and MCP servers.
const (
	CodeToolNotFound Code = 40001 + iota
	CodeToolNameTaken
	CodeToolSchema
	CodeToolTimeout
	CodeToolFailed
	CodeMCPNotFound
	CodeMCPUnreachable
	CodeMCPTimeout
)

// Codes about knowledge bases.
const (
	CodeKnowledgeNotFound Code = 50001 + iota
	CodeKnowledgeNameTaken
	CodeDocumentFormat
	CodeDocumentTooLarge
	CodeDocumentNotFound
	CodeDocumentBusy
	CodeDocumentUnreadable
	CodeEmbeddingFailed
)

// Codes about models and their providers.
const (
	CodeProviderNotFound Code = 60001 + iota
	CodeModelNotFound
	CodeModelKey
	CodeModelUnreachable
	CodeModelRateLimit
	CodeModelResponse
	CodeModelParameters
)
