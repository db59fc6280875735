package larkpal

import (
	"errors"
	"strings"
)

// commaOrSpace parts a list of names that have no spaces.
const commaOrSpace = ", \t\r\n"

// splitSetting returns the items of a list, which any of the separators may part.
func splitSetting(list, separators string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// faults gathers what is wrong with some variables, so that one start reports it all.
type faults []error

func (f *faults) require(ok bool, message string) {
	if !ok {
		*f = append(*f, errors.New(message))
	}
}
