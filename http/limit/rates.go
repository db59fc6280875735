package limit

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Kind is what a limit counts.
type Kind string

// The kinds. For API keys, all but the first are counted for each agent, workflow and knowledge base.
const (
	API      Kind = "api"
	Chat     Kind = "chat"
	Workflow Kind = "workflow"
	Upload   Kind = "upload"
)

// personal begins the names of the limits of people, who have chat tokens.
const personal = "person_"

// Rates is how many a minute each limit allows, by its name. Zero is no limit.
type Rates map[Kind]int

// ParseRates reads "off", or changes to the defaults such as "api=600,upload=off".
func ParseRates(setting string) (Rates, error) {
	if strings.EqualFold(setting, "off") {
		return Rates{}, nil
	}
	rates := Rates{
		API: 100, Chat: 20, Workflow: 10, Upload: 5,
		personal + API: 1200, personal + Chat: 120, personal + Workflow: 60, personal + Upload: 300,
	}
	for item := range strings.FieldsFuncSeq(strings.ToLower(setting), func(r rune) bool { return r == ',' }) {
		name, value, _ := strings.Cut(item, "=")
		kind, value := Kind(strings.TrimSpace(name)), strings.TrimSpace(value)
		if _, known := rates[kind]; !known {
			return nil, fmt.Errorf("it must be off, or a list such as api=600,upload=off with the names %s", slices.Sorted(maps.Keys(rates)))
		}
		n, err := strconv.Atoi(value)
		if value != "off" && (err != nil || n < 1) {
			return nil, fmt.Errorf("%s must be off, or how many a minute: 1 or more", kind)
		}
		rates[kind] = n
	}
	return rates, nil
}
