package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/larkpal/larkpal/adapters/egress"
	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/protocol"
)

// failure is why one attempt failed.
type failure struct {
	code    protocol.Code
	summary protocol.Phrase
	detail  string // the provider's words, for the user
	cause   error  // for the log

	transient  bool // asking again may work
	overflow   bool // asking for less may work
	retryAfter *time.Duration
}

// err returns the failure as it leaves the package.
func (f *failure) err(redact func(string) string) error {
	public := protocol.Errorf(f.code, "%v", f.summary)
	if f.detail != "" {
		public = protocol.Errorf(f.code, "%v: %.300s", f.summary, redact(f.detail))
	}
	if f.retryAfter != nil {
		public.RetryAfter = int(math.Ceil(f.retryAfter.Seconds()))
	}
	switch {
	case f.overflow:
		return fmt.Errorf("%w: %w", agent.ErrContextOverflow, public)
	case f.cause != nil:
		return fmt.Errorf("%w: %s", public, redact(f.cause.Error()))
	default:
		return public
	}
}

// suspectImages rewords the failure of a request with images, if they may be its cause.
// A provider that says so may do it with any status: llama.cpp's is 500.
func (f *failure) suspectImages() {
	refused := f.code == protocol.CodeModelParameters
	named := f.code != protocol.CodeModelRateLimit && f.code != protocol.CodeModelKey && saysImages.MatchString(f.detail)
	if !f.overflow && (refused || named) {
		f.code, f.transient = protocol.CodeModelParameters, false
		f.summary = protocol.Phrasef("the model's provider refused this prompt with its images; the model may take only text")
	}
}

func malformed(summary protocol.Phrase) *failure {
	return &failure{code: protocol.CodeModelResponse, summary: summary}
}

func cutOff(cause error) *failure {
	return &failure{code: protocol.CodeModelUnreachable, summary: protocol.Phrasef("the model's answer was cut off"), cause: cause, transient: true}
}

func unreachable(err error) *failure {
	if err = egress.WithoutURL(err); errors.Is(err, egress.ErrPrivate) {
		return &failure{code: protocol.CodeModelUnreachable, summary: protocol.Phrasef("the model's provider has a private address, which the operator has not opened to this tenant")}
	}
	return &failure{code: protocol.CodeModelUnreachable, summary: protocol.Phrasef("the model's provider cannot be reached"), cause: err, transient: true}
}

// What providers say, in a complaint's code, type or message.
var (
	saysOverflow = regexp.MustCompile(`(?i)context[ _](length|size|window)|(prompt|input) is too long|range of input length|` +
		`exceeds? (the )?(max(imum)? (number of |message )?tokens|model token limit)`)
	saysRateLimit = regexp.MustCompile(`(?i)rate.?limit|too.?many.?requests|quota|throttl`)
	saysNoModel   = regexp.MustCompile(`(?i)model.?not.?(found|exist)|model.{0,80} (not found|does not exist)`)
	saysImages    = regexp.MustCompile(`(?i)\bimage(s|_url)?\b|multi.?modal`)
	saysOverload  = regexp.MustCompile(`(?i)server.?error|internal.?(service.?)?error|overload|unavailable`)
)

// rejection interprets a provider's error. The status is 200 for one inside a stream.
func rejection(status int, body []byte) *failure {
	c := parseComplaint(body)
	if status == http.StatusOK {
		status = c.status()
	}
	f := &failure{detail: c.message}
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		// Without the provider's words, which may quote part of the key.
		f.code, f.summary, f.detail = protocol.CodeModelKey, protocol.Phrasef("the model's provider refused the API key"), ""
	case status == http.StatusPaymentRequired:
		f.code, f.summary = protocol.CodeModelKey, protocol.Phrasef("the API key has no credit left")
	case status == http.StatusTooManyRequests:
		f.code, f.summary, f.transient = protocol.CodeModelRateLimit, protocol.Phrasef("the model's rate limit was reached"), true
	case status == http.StatusRequestEntityTooLarge || c.matches(saysOverflow):
		f.code, f.summary, f.overflow = protocol.CodeModelParameters, protocol.Phrasef("the request is too long for the model"), true
	case status == http.StatusNotFound || c.matches(saysNoModel):
		f.code, f.summary = protocol.CodeModelNotFound, protocol.Phrasef("the model was not found; check its name and the base URL")
	case status >= 500 || status == http.StatusRequestTimeout:
		f.code, f.summary, f.transient = protocol.CodeModelUnreachable, protocol.Phrasef("the model's provider is unavailable"), true
	case status >= 400:
		f.code, f.summary = protocol.CodeModelParameters, protocol.Phrasef("the model's provider refused the request")
	case status >= 300:
		f.code, f.summary = protocol.CodeModelUnreachable, protocol.Phrasef("the model's provider redirected the request; check the base URL")
	default:
		f.code, f.summary = protocol.CodeModelResponse, protocol.Phrasef("the model failed")
	}
	if status != http.StatusOK {
		f.summary = protocol.Phrasef("%v (HTTP %d)", f.summary, status)
	}
	return f
}

// complaint is an error as a provider words it.
type complaint struct{ message, code, kind string }

// parseComplaint takes {"error": {…}}, {"error": "…"}, or those fields at the top level.
func parseComplaint(body []byte) complaint {
	var fields map[string]any
	_ = json.Unmarshal(body, &fields) // a proxy's HTML page has nothing to add to its status
	if inner, ok := fields["error"].(map[string]any); ok {
		fields = inner
	}
	text := func(name string) string {
		if number, ok := fields[name].(float64); ok {
			return strconv.Itoa(int(number))
		}
		s, _ := fields[name].(string)
		return strings.TrimSpace(s)
	}
	return complaint{message: cmp.Or(text("message"), text("error"), text("detail")), code: text("code"), kind: text("type")}
}

func (c complaint) matches(wording *regexp.Regexp) bool {
	return wording.MatchString(c.code + "\n" + c.kind + "\n" + c.message)
}

// status is what the complaint would have come with, had the stream not begun.
func (c complaint) status() int {
	switch code, _ := strconv.Atoi(c.code); {
	case code >= 400 && code < 600:
		return code
	case c.matches(saysRateLimit):
		return http.StatusTooManyRequests
	case c.matches(saysOverload):
		return http.StatusServiceUnavailable
	default:
		return http.StatusOK
	}
}

// parseRetryAfter takes seconds or a date, and returns nil for anything else.
func parseRetryAfter(header string) *time.Duration {
	if wait, err := time.ParseDuration(header + "s"); err == nil && wait >= 0 {
		return &wait
	}
	if at, err := http.ParseTime(header); err == nil {
		return new(max(time.Until(at), 0))
	}
	return nil
}
