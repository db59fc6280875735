package api

import (
	"cmp"
	"net/http"

	"github.com/larkpal/larkpal/protocol"
)

// Status returns the HTTP status that goes with an error.
func Status(err *protocol.Error) int {
	if err.TooLarge {
		return http.StatusRequestEntityTooLarge
	}
	return cmp.Or(statuses[err.Code], http.StatusInternalServerError)
}

var statuses = map[protocol.Code]int{
	protocol.CodeInvalid:          http.StatusBadRequest,
	protocol.CodeUnauthenticated:  http.StatusUnauthorized,
	protocol.CodeForbidden:        http.StatusForbidden,
	protocol.CodeNotFound:         http.StatusNotFound,
	protocol.CodeMethodNotAllowed: http.StatusMethodNotAllowed,
	protocol.CodeConflict:         http.StatusConflict,
	protocol.CodeTooMany:          http.StatusTooManyRequests,
	protocol.CodeInternal:         http.StatusInternalServerError,
	protocol.CodeUnavailable:      http.StatusServiceUnavailable,

	protocol.CodeAgentNotFound:    http.StatusNotFound,
	protocol.CodeAgentNameTaken:   http.StatusConflict,
	protocol.CodeAgentInvalid:     http.StatusUnprocessableEntity,
	protocol.CodeAgentModel:       http.StatusBadRequest,
	protocol.CodeAgentTool:        http.StatusBadRequest,
	protocol.CodeAgentPublished:   http.StatusConflict,
	protocol.CodeAgentPromptEmpty: http.StatusBadRequest,
	protocol.CodeAgentTemplate:    http.StatusUnprocessableEntity,

	protocol.CodeWorkflowNotFound:    http.StatusNotFound,
	protocol.CodeWorkflowNameTaken:   http.StatusConflict,
	protocol.CodeWorkflowCycle:       http.StatusUnprocessableEntity,
	protocol.CodeWorkflowNode:        http.StatusUnprocessableEntity,
	protocol.CodeWorkflowUnconnected: http.StatusBadRequest,
	protocol.CodeWorkflowExecuting:   http.StatusConflict,
	protocol.CodeExecutionNotFound:   http.StatusNotFound,
	protocol.CodeWorkflowUnpublished: http.StatusBadRequest,

	protocol.CodeToolNotFound:   http.StatusNotFound,
	protocol.CodeToolNameTaken:  http.StatusConflict,
	protocol.CodeToolSchema:     http.StatusUnprocessableEntity,
	protocol.CodeToolTimeout:    http.StatusRequestTimeout,
	protocol.CodeToolFailed:     http.StatusInternalServerError,
	protocol.CodeMCPNotFound:    http.StatusNotFound,
	protocol.CodeMCPUnreachable: http.StatusBadGateway,
	protocol.CodeMCPTimeout:     http.StatusGatewayTimeout,

	protocol.CodeKnowledgeNotFound:  http.StatusNotFound,
	protocol.CodeKnowledgeNameTaken: http.StatusConflict,
	protocol.CodeDocumentFormat:     http.StatusBadRequest,
	protocol.CodeDocumentTooLarge:   http.StatusRequestEntityTooLarge,
	protocol.CodeDocumentNotFound:   http.StatusNotFound,
	protocol.CodeDocumentBusy:       http.StatusConflict,
	protocol.CodeDocumentUnreadable: http.StatusInternalServerError,
	protocol.CodeEmbeddingFailed:    http.StatusInternalServerError,

	protocol.CodeProviderNotFound: http.StatusNotFound,
	protocol.CodeModelNotFound:    http.StatusNotFound,
	protocol.CodeModelKey:         http.StatusBadRequest,
	protocol.CodeModelUnreachable: http.StatusBadGateway,
	protocol.CodeModelRateLimit:   http.StatusTooManyRequests,
	protocol.CodeModelResponse:    http.StatusInternalServerError,
	protocol.CodeModelParameters:  http.StatusBadRequest,
}
