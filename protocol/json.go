package protocol

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
)

// Marshal returns the JSON of a value that always has one, such as this package's
// types. It does not escape HTML, which would make some text six times as long.
func Marshal(v any) []byte {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(fmt.Sprintf("protocol: encode %T: %v", v, err))
	}
	return data.Bytes()[:data.Len()-1] // without the line break
}

// appendField appends some JSON, and then valid UTF-8 as a JSON string.
func appendField(buf []byte, lead, text string) []byte {
	buf = append(buf, lead...)
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' || c == 0xe2 { // 0xe2 begins U+2028, where some readers split lines
			return append(buf, Marshal(text)...)
		}
	}
	return append(append(append(buf, '"'), text...), '"')
}

// WireTime is how clients see a time: RFC 3339 in UTC, with a fixed number of digits, so that times sort as text.
func WireTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// OrNull makes an empty string read null in JSON.
func OrNull(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func timeOrNull(t time.Time) *string {
	if t.IsZero() {
		return nil
	}
	return new(WireTime(t))
}
