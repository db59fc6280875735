package kit

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

var (
	placeholder = regexp.MustCompile(`\$\{credential:(` + credentialName + `)\}`)

	// A user chooses a credential's value, so it may go only where it cannot steer
	// the server. Too many variables do that (PATH, NODE_OPTIONS, API_URL) to list them.
	secretVariable = regexp.MustCompile(`(?i)(KEY|TOKEN|SECRET|PASSWORD|(^|_)(PASS|PAT|ID|USER|USERNAME|EMAIL))$`)
	routingHeader  = regexp.MustCompile(`(?i)(^|-)(host|forwarded|url|uri)$`)
)

// server is an entry of mcpServers, whose placeholders are still in it.
type server struct {
	run.MCPServer
	// Disabled turns off the server, and any of that name from a lower layer.
	Disabled bool `json:"disabled"`
}

// settleServers checks the mcpServers of a document, and gives each its type.
func settleServers(d document, servers map[string]server) error {
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		s := servers[name]
		if s.Disabled {
			continue
		}
		if name == "" || !run.IsName(name) {
			return d.fault("a server's name must be one short line", "mcpServers", name)
		}
		if err := cmp.Or(s.settleType(), s.checkFields(), s.checkPlaceholders()); err != nil {
			return d.fault(err.Error(), "mcpServers", name)
		}
		servers[name] = s
	}
	return nil
}

func (s *server) settleType() error {
	if (s.Command == "") == (s.URL == "") {
		return errors.New("this server needs either a command or a url")
	}
	if s.Command != "" {
		if s.Type = cmp.Or(s.Type, "stdio"); s.Type != "stdio" {
			return errors.New("this server has a command, so its type must be stdio")
		}
		return nil
	}
	address := protocol.WebURL(s.URL)
	if address == nil {
		return errors.New("this server's url must be like https://tools.example.com/mcp, with no placeholder")
	}
	switch s.Type {
	case "":
		s.Type = TransportOf(address)
	case "http", "streamable-http", "streamable_http", "streamableHttp": // as other clients spell it
		s.Type = "http"
	case "sse":
	default:
		return errors.New("this server has a url, so its type must be http or sse")
	}
	return nil
}

// TransportOf returns the type of MCP server, sse or http, that convention puts at an address.
func TransportOf(address *url.URL) string {
	if strings.HasSuffix(strings.TrimRight(address.Path, "/"), "/sse") {
		return "sse"
	}
	return "http"
}

func (s *server) checkFields() error {
	for name, value := range s.Headers {
		if !httpguts.ValidHeaderFieldName(name) || strings.ContainsFunc(value, unicode.IsControl) {
			return errors.New("a header of this server has a character that HTTP does not allow")
		}
	}
	for name := range s.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return errors.New("a variable of this server has a name that is empty or has = in it")
		}
	}
	return nil
}

func (s *server) checkPlaceholders() error {
	literal := append([]string{s.Command, s.URL}, s.Args...)
	steers := false
	inspect := func(name, value string, allowed bool) {
		literal = append(literal, name, placeholder.ReplaceAllString(value, "*"))
		steers = steers || placeholder.MatchString(value) && (!allowed || strings.Contains(value, "://"))
	}
	for name, value := range s.Headers {
		inspect(name, value, !routingHeader.MatchString(name))
	}
	for name, value := range s.Env {
		inspect(name, value, secretVariable.MatchString(name))
	}
	switch {
	case slices.ContainsFunc(literal, hasExpansion):
		return errors.New("this server has a ${…} that is not expanded: only ${credential:NAME} is, in the values of headers and env")
	case steers:
		return errors.New("this server puts a credential where it could choose a host or a command: " +
			"use a header such as Authorization, or a variable whose name ends in KEY, TOKEN, SECRET or PASSWORD")
	}
	return nil
}

// hasExpansion reports whether a program that is handed the text might fill it in from its own environment.
func hasExpansion(text string) bool { return strings.Contains(text, "${") }

// credentials returns the names of those that the server refers to, in order.
func (s *server) credentials() []string {
	var names []string
	for _, values := range []map[string]string{s.Headers, s.Env} {
		for _, value := range values {
			for _, match := range placeholder.FindAllStringSubmatch(value, -1) {
				names = append(names, match[1])
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// filled returns a copy of the server with credentials in place of their placeholders.
func (s *server) filled(credentials map[string]string) run.MCPServer {
	return s.mapped(func(text string) string {
		return placeholder.ReplaceAllStringFunc(text, func(match string) string {
			return credentials[placeholder.FindStringSubmatch(match)[1]]
		})
	})
}

// mapped returns a copy of the server with change applied to its command and to its values.
func (s *server) mapped(change func(string) string) run.MCPServer {
	c := s.MCPServer
	c.Command, c.Args, c.Env, c.Headers = change(c.Command), slices.Clone(c.Args), maps.Clone(c.Env), maps.Clone(c.Headers)
	for i, arg := range c.Args {
		c.Args[i] = change(arg)
	}
	for _, values := range []map[string]string{c.Env, c.Headers} {
		for name, value := range values {
			values[name] = change(value)
		}
	}
	return c
}
