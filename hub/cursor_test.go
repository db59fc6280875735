package hub

import "testing"

func FuzzCursor(f *testing.F) {
	f.Add(cursor{epoch: 1 << 48, offset: 7, since: 1798880000000, run: "run_abcdefghijklmnop", seq: 1 << 48, follows: 2}.String())
	for _, seed := range []string{"", ".....", "1.2.3.4.5.", "1.2.3.4.5.x", "-1.2.3.4.5.", "zzzzzzzzzzzzzz.0.0.0.0."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c := parseCursor(text)
		if again := parseCursor(c.String()); again != c {
			t.Errorf("%q reads as %+v, which reads back as %+v", text, c, again)
		}
		if c.sinceTime().UnixMicro() < 0 {
			t.Errorf("%q has a time that overflows", text)
		}
	})
}
