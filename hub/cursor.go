package hub

import (
	"strconv"
	"strings"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// cursor is a place in a user's events. It says the same thing twice: exactly,
// for the log that issued it, and roughly, for any other.
type cursor struct {
	epoch  uint64 // which log; 0 is none
	offset uint64 // the next entry to read there

	since uint64 // archive time in ms: the reader has the end of every run that ended earlier

	// In one conversation the place is exact everywhere. The reader has run up to
	// seq, and the ends of the follows turns before it.
	run     string
	seq     uint64
	follows uint64
}

func (c cursor) sinceTime() time.Time { return time.UnixMilli(int64(c.since)) }

// portable returns the cursor without its place in a log.
func (c cursor) portable() cursor {
	c.epoch, c.offset = 0, 0
	return c
}

func (c *cursor) numbers() [5]*uint64 {
	return [...]*uint64{&c.epoch, &c.offset, &c.since, &c.seq, &c.follows}
}

func (c cursor) String() string {
	text := make([]byte, 0, 64)
	for _, n := range c.numbers() {
		text = append(strconv.AppendUint(text, *n, 36), '.')
	}
	return string(append(text, strings.TrimPrefix(c.run, protocol.RunPrefix)...))
}

// parseCursor reads what String wrote. Anything else is the zero cursor, whose
// reader is taken to have missed everything.
func parseCursor(text string) cursor {
	var c cursor
	for _, n := range c.numbers() {
		field, rest, found := strings.Cut(text, ".")
		value, err := strconv.ParseUint(field, 36, 50)
		if !found || err != nil {
			return cursor{}
		}
		*n, text = value, rest
	}
	if text != "" {
		if c.run = protocol.RunPrefix + text; !protocol.IsID(protocol.RunPrefix, c.run) {
			return cursor{}
		}
	}
	return c
}
