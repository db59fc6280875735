// Package secret finds the credentials in a tool's settings, and keeps them out of what the tool returns.
package secret

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/protocol"
)

// Replace is the function that [catalog.Secretive] is given.
type Replace = func(field, value string) string

var credential = regexp.MustCompile(`(?i)auth(?:$|[^o]|oriz)|cookie|credential|jwt|key(?:$|[^w])|pass(?:$|[^a-z]|w|phrase)|pwd|secret|session|signature|(?:^|[^a-z])sign?(?:$|[^a-z])|token(?:$|[^s])`)

// IsCredential reports whether a header, variable or query parameter is named like a credential.
func IsCredential(name string) bool { return credential.MatchString(name) }

// MapValues replaces all values of a map, which lies at field.
func MapValues(field string, values map[string]string, replace Replace) {
	for name, value := range values {
		values[name] = replace(field+"."+name, value)
	}
}

// MapQuery replaces the values, other than templates, of a URL's query parameters that are named like
// credentials. A short one, as in sort_key=name, is taken to be none.
func MapQuery(field, url string, replace Replace) string {
	address, query, ok := strings.Cut(url, "?")
	if !ok {
		return url
	}
	pairs, seen := strings.Split(query, "&"), map[string]int{}
	for i, pair := range pairs {
		if name, value, ok := strings.Cut(pair, "="); ok && IsCredential(name) && len(value) >= minOther && !strings.Contains(value, "{{") {
			pairs[i] = name + "=" + replace(fmt.Sprintf("%s.%s[%d]", field, name, seen[name]), value)
			seen[name]++
		}
	}
	return address + "?" + strings.Join(pairs, "&")
}

// RequireAnew refuses a spec that keeps a stored secret. It is for one that would now send it somewhere else.
func RequireAnew(spec catalog.Secretive) (err error) {
	spec.MapSecrets(func(field, value string) string {
		if value == catalog.Masked {
			err = protocol.Errorf(protocol.CodeInvalid, "%s would go somewhere new, so it must be given again or removed", field).At(field, nil)
		}
		return value
	})
	return err
}
