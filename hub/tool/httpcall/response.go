package httpcall

import (
	"context"
	"fmt"

	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/secret"
	"github.com/larkpal/larkpal/protocol"
)

// Sender sends a tenant's requests. Its errors hold no URL, and may be [tool.Transient].
type Sender func(ctx context.Context, tenant string, r Request) (Response, error)

// Response is an answer of any status, with its body as text.
type Response struct {
	Status int
	Body   string
}

// Outcome makes a tool's result of what a Sender returned. Only a 2xx status is success.
func Outcome(r Response, err error, hide secret.Redactor) (string, error) {
	const tooManyRequests, requestTimeout = 429, 408
	transient := r.Status >= 500 || r.Status == tooManyRequests || r.Status == requestTimeout
	switch {
	case err != nil:
		transient, err = tool.IsTransient(err), protocol.Errorf(protocol.CodeToolFailed, "the request failed: %.500s", hide.Text(err.Error()))
	case r.Status/100 != 2:
		err = protocol.Errorf(protocol.CodeToolFailed, "the server answered %d: %.2000s", r.Status, hide.Text(r.Body))
	case r.Body == "":
		return fmt.Sprintf(`{"status":%d}`, r.Status), nil
	default:
		return hide.Text(r.Body), nil
	}
	if transient {
		err = tool.Transient(err)
	}
	return "", err
}
