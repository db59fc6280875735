package chunk_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/larkpal/larkpal/hub/knowledge/chunk"
)

func split(p chunk.Passage, size, overlap int) (texts []string) {
	for c := range chunk.Split([]chunk.Passage{p}, size, overlap) {
		texts = append(texts, c.Text)
	}
	return texts
}

func TestBounds(t *testing.T) {
	for name, c := range map[string]struct {
		passage       chunk.Passage
		size, overlap int
		want          []string
	}{
		"Chinese sentences": {chunk.Passage{Text: "他说：“今天下雨。”我们不去了，改天再说。好的！"}, 14, 0, []string{"他说：“今天下雨。”", "我们不去了，改天再说。好的！"}},
		"overlap":           {chunk.Passage{Text: "第一句话。第二句话。第三句话。第四句话。"}, 12, 6, []string{"第一句话。第二句话。", "第二句话。第三句话。", "第三句话。第四句话。"}},
		"abbreviations":     {chunk.Passage{Text: "It costs 3.5 yuan today. Ask Dr. Li about it."}, 36, 0, []string{"It costs 3.5 yuan today.", "Ask Dr. Li about it."}},
		"paragraphs first":  {chunk.Passage{Text: "One is here now.\n\nTwo. Three is long."}, 30, 0, []string{"One is here now.", "Two. Three is long."}},
		"wrapped lines":     {chunk.Passage{Text: "One is over here. Two is\nwrapped here."}, 30, 0, []string{"One is over here.", "Two is\nwrapped here."}},
		"words":             {chunk.Passage{Text: "alpha beta gamma delta"}, 13, 6, []string{"alpha beta", "beta gamma", "gamma delta"}},
		"no bound":          {chunk.Passage{Text: "abcdefghij"}, 6, 2, []string{"abcdef", "ghij"}},
		"rows":              {chunk.Passage{Table: true, Header: "a | b", Text: "1 | 2\n3 | four. Five\n6 | 7"}, 21, 5, []string{"a | b\n1 | 2", "a | b\n3 | four. Five", "a | b\n6 | 7"}},
		"only space":        {chunk.Passage{Text: " \n "}, 10, 2, nil},
	} {
		if got := split(c.passage, c.size, c.overlap); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// Every character that is not space is in some chunk, in order, and no chunk is too long or repeats too much.
func TestNothingIsLost(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	marks := []string{"", "", "", " ", "。", ". ", "，", "\n", "\n\n", "”", strings.Repeat(" ", 70)}
	for range 300 {
		var text strings.Builder
		letters := random.IntN(400)
		for i := range letters {
			text.WriteString(string(rune(0x4e00+i)) + marks[random.IntN(len(marks))])
		}
		size := 10 + random.IntN(90)
		overlap, next := random.IntN(size/2+1), rune(0x4e00)
		for _, piece := range split(chunk.Passage{Text: text.String(), Table: random.IntN(4) == 0}, size, overlap) {
			repeated := 0
			for _, r := range piece {
				if r == next {
					next++
				} else if r >= 0x4e00 && r < next {
					repeated++
				}
			}
			if piece == "" || utf8.RuneCountInString(piece) > size || repeated > overlap {
				t.Fatalf("size %d and overlap %d gave %q", size, overlap, piece)
			}
		}
		if int(next-0x4e00) != letters {
			t.Fatalf("size %d and overlap %d lost %c of %q", size, overlap, next, text.String())
		}
	}
}
