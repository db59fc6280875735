package tool

import (
	"encoding/json"
	"sync"

	"github.com/larkpal/larkpal/hub/schema"
)

// maxRemembered bounds the bytes of the schemas that are kept compiled.
const maxRemembered = 1 << 20

// recentParameters saves each call the compiling of its schema, which takes far longer than the check.
var recentParameters parameterCache

type parameterCache struct {
	mu     sync.Mutex
	byText map[string]compiledParameters
	size   int
}

type compiledParameters struct {
	outline Outline
	rules   *schema.Schema
}

// compile returns no rules for parameters that do not compile. Its results are shared, and never modified.
func (c *parameterCache) compile(parameters json.RawMessage) (Outline, *schema.Schema) {
	c.mu.Lock()
	p, ok := c.byText[string(parameters)]
	c.mu.Unlock()
	if ok {
		return p.outline, p.rules
	}
	p.outline = OutlineOf(parameters)
	p.rules, _ = schema.Compile(parameters)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size += len(parameters); c.byText == nil || c.size > maxRemembered {
		c.byText, c.size = map[string]compiledParameters{}, len(parameters)
	}
	c.byText[string(parameters)] = p
	return p.outline, p.rules
}
