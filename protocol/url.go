package protocol

import "net/url"

// WebURL parses an http or https URL that has a host, and returns nil for anything else.
// It gives no error, which would quote the URL and so perhaps a key.
func WebURL(address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil
	}
	return u
}
