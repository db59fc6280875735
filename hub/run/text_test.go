package run

import (
	"testing"
	"unicode/utf8"
)

func FuzzJoiner(f *testing.F) {
	f.Add("你好👩‍💻", uint8(1))
	f.Add("a\xff\xe4\xbd", uint8(2))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		var j joiner
		joined := ""
		for rest := text; rest != ""; {
			n := min(int(size%5)+1, len(rest))
			piece := j.next(rest[:n])
			if !utf8.ValidString(piece) {
				t.Fatalf("piece %q is not UTF-8", piece)
			}
			joined, rest = joined+piece, rest[n:]
		}
		if joined += j.rest(); utf8.ValidString(text) != (joined == text) {
			t.Errorf("%q became %q", text, joined)
		}
	})
}
