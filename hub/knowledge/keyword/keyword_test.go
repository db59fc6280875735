package keyword_test

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/larkpal/larkpal/hub/knowledge/keyword"
)

func add(x *keyword.Index, texts ...string) (span keyword.Span) {
	for _, text := range texts {
		x.Add(&span, text)
	}
	return span
}

func scores(x *keyword.Index, span keyword.Span, query string) map[int]float64 {
	matches, found := x.Search(query, []keyword.Span{span}), map[int]float64{}
	defer matches.Release()
	matches.Each(span, func(i int, bm25 float32) { found[i] = matches.Score(bm25) })
	return found
}

var texts = []string{"这款产品的价格很低", "表格和图片", "The ﬁrst Policies of GPT4", "订单会自动取\n消。", "To be or not", "パスワードを変更", strings.Repeat("很多 ", 300)}

func TestMatches(t *testing.T) {
	x := keyword.New()
	span := add(x, texts...)
	for query, want := range map[string][]int{
		"价格": {0}, "格": {0, 1}, "价格是多少？": {0}, "格式": nil, "取消": {3}, "first policy": {2}, "ｇｐｔ４": {2},
		"what is the moon": nil, "to be": {4}, "パスワード": {5}, "很多": {6}, "…": nil,
	} {
		if got := slices.Sorted(maps.Keys(scores(x, span, query))); !slices.Equal(got, want) {
			t.Errorf("%s matches %v, want %v", query, got, want)
		}
	}
}

func TestScale(t *testing.T) {
	x := keyword.New()
	span := add(x, "red green", "blue white")
	for query, want := range map[string]float64{"red green": 0.9, "red blue": 0.684, "red one two three": 0.438} {
		if got := scores(x, span, query)[0]; math.Abs(got-want) > 0.001 {
			t.Errorf("%s scores %.3f, want %.3f", query, got, want)
		}
	}
}

func TestOtherTextsDoNotCount(t *testing.T) {
	fresh, used := keyword.New(), keyword.New()
	add(used, slices.Repeat(texts[:3], 1500)...)
	inFresh, inUsed := add(fresh, texts...), add(used, texts...)
	add(used, texts...)
	const query = "产品价格很多 policy"
	if got, want := scores(used, inUsed, query), scores(fresh, inFresh, query); len(want) == 0 || !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
