package document_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/larkpal/larkpal/adapters/document"
	"github.com/larkpal/larkpal/adapters/sandbox"
	"github.com/larkpal/larkpal/hub/knowledge/chunk"
	"github.com/larkpal/larkpal/protocol"
)

var parser = document.Parser{Limits: document.DefaultLimits}

// reads checks a file's chunks, each written as "page section> text".
func reads(t *testing.T, p document.Parser, fileType, file string, want ...string) {
	t.Helper()
	passages, err := p.Parse(t.Context(), fileType, []byte(file))
	var got []string
	for c := range chunk.Split(passages, 512, 50) {
		got = append(got, strings.TrimPrefix(fmt.Sprintf("%d %s> %s", c.Page, c.Section, c.Text), "0 "))
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%.60q gave %q and %v, want %q", file, got, err, want)
	}
}

func refuses(t *testing.T, p document.Parser, fileType, file, reason string) {
	t.Helper()
	if _, err := p.Parse(t.Context(), fileType, []byte(file)); !protocol.HasCode(err, protocol.CodeDocumentUnreadable) || !strings.Contains(err.Error(), reason) {
		t.Errorf("%.60q gave %v, want %q", file, err, reason)
	}
}

func TestText(t *testing.T) {
	t.Parallel()
	gbk, _ := simplifiedchinese.GBK.NewEncoder().String("你好，\r\n世界")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("你好，\r\n世界")
	for _, file := range []string{"\ufeff你\x00好\x1b[0m，\r世\u200b界\x1a", gbk, utf16} {
		reads(t, parser, "txt", file, "> 你好，\n世界")
	}
	refuses(t, parser, "txt", "", "empty")
	refuses(t, parser, "md", " \n---\n", "no text")
	refuses(t, parser, "csv", "PK\x03\x04\x00\x00sheet", "not text")
	refuses(t, parser, "pdf", "<html>", "not a PDF")
}

func TestOtherEncodingsAreRefused(t *testing.T) {
	t.Parallel()
	const traditional = "專業版的價格是每月九十九元，退款會在十個工作天內完成。"
	for text, as := range map[string]encoding.Encoding{
		"Name;Ort\nMüller;Köln\n": charmap.Windows1252, "item,price\ncafé,3\n": charmap.Windows1252, "It’s ready.": charmap.Windows1252,
		"Informações: não há preço.": charmap.Windows1252, "tea,£5\n": charmap.Windows1252, "Цена за месяц, руб.": charmap.Windows1251,
		traditional: traditionalchinese.Big5, "名稱,價格\n綠茶,30\n": traditionalchinese.Big5, "価格は毎月千円です。": japanese.ShiftJIS,
	} {
		file, _ := as.NewEncoder().String(text)
		refuses(t, parser, "csv", file, "another encoding")
	}
	inKorean, _ := korean.EUCKR.NewEncoder().String("전문가 요금제의 가격은 한 달에 구천 원이며, 환불은 영업일 기준으로 십 일 이내에 처리됩니다.")
	refuses(t, parser, "txt", strings.Repeat("plain text\n", 10_000)+inKorean, "EUC-KR")
	inJapanese, _ := japanese.EUCJP.NewEncoder().String("プロ版の価格は毎月千円です。返金はお申し込みから十営業日のうちに行われます。")
	refuses(t, parser, "md", inJapanese, "EUC-JP")
	for _, text := range []string{traditional, "name: 朱镕基", "使用Agent和Tool", "Müller 😀 ß"} {
		file, _ := simplifiedchinese.GB18030.NewEncoder().String(text)
		reads(t, parser, "txt", file, "> "+text)
	}
	reads(t, parser, "txt", "专业版的价格是每月\xe4", "> 专业版的价格是每月\ufffd")
}

func TestMergedCells(t *testing.T) {
	t.Parallel()
	const want = "> 部门 | 姓名 | 电话\n销售 | 甲 | 1\n销售 | 乙 | 2\n合计 | | 3"
	reads(t, parser, "html", `<table><tr><th>部门<th>姓名<th>电话<tr><td rowspan=2>销售<td>甲<td>1<tr><td>乙<td>2<tr><td colspan=2>合计<td>3</table>`, want)
	table := strings.NewReplacer("[", "<w:tr>", "]", "</w:tr>", "(", "<w:tc>", ":", "<w:p><w:t>", ")", "</w:t></w:p></w:tc>",
		"v", `<w:vMerge w:val="restart"/>`, "^", "<w:vMerge/>", ">", `<w:gridSpan w:val="2"/>`,
	).Replace("[(:部门)(:姓名)(:电话)][(v:销售)(:甲)(:1)][(^:)(:乙)(:2)][(>:合计)(:3)]")
	reads(t, parser, "docx", zipped("word/document.xml", "<w:tbl>"+table+"</w:tbl>"), want)
}

func TestMarkdown(t *testing.T) {
	t.Parallel()
	reads(t, parser, "md", "# Guide\n## Set up ##\nRun:\n```sh\n# no heading\n```\nPrices\n======\nAs of May:\n| Plan | Yuan |\n|---|--:|\n| Pro | 99 |\n\n![x](data:image/png;base64,AAAA)",
		"Set up> Guide\n\nSet up\n\nRun:\n\n```sh\n# no heading\n```", "Prices> Prices\n\nAs of May:", "Prices> Plan | Yuan\nPro | 99", "Prices> ![x]()")
}

func TestHTML(t *testing.T) {
	t.Parallel()
	reads(t, parser, "html", `<style>p{}</style><h1>价格</h1><p>每月<b>九十</b>
		九元 &amp; <a href="/x">up</a><script>hide()</script><ul><li>a<li>b</ul><table><tr><th>名<th>值<tr><td>甲<br>乙<td>1</table><pre>x
  y</pre>`, "价格> 价格\n\n每月九十九元 & up\n\na\nb", "价格> 名 | 值\n甲 乙 | 1", "价格> x\n  y")
	refuses(t, parser, "html", `<script>render()</script><div id="app"></div>`, "no text")
	refuses(t, parser, "html", strings.Repeat("<div>", 10_000), "nested")
}

func TestCSV(t *testing.T) {
	t.Parallel()
	const want = "名称: 茶, 绿; 价格: 1,5\n名称: 水; 价格: 2"
	for _, file := range []string{
		"名称,价格\n\"茶, 绿\",\"1,5\"\n水,2\n", "名称;价格\r\n茶, 绿;1,5\r\n;\r\n\r\n水;2", "名称\t价格\t\n茶, 绿\t1,5\t\n水\t2\t\n", "sep=|\n名称|价格\n茶, 绿|1,5\n水|2",
	} {
		reads(t, parser, "csv", file, "> "+want)
	}
	reads(t, parser, "csv", "五月价目,\n\n名称,价格\n\"茶, 绿\",\"1,5\"\n水,2\n", "五月价目> "+want)
	reads(t, parser, "csv", "a,b,c\n1,2\n3,,4,5\n\"x\ny\",6,7", "> a: 1; b: 2\na: 3; c: 4; 5\na: x y; b: 6; c: 7")
	reads(t, parser, "csv", "question,answer,note\nq1,a1,\nq2,a2,", "> question: q1; answer: a1\nquestion: q2; answer: a2")
	reads(t, parser, "csv", "comment\nGood, and cheap\nSlow\nFine", "> comment: Good, and cheap\ncomment: Slow\ncomment: Fine")
	reads(t, parser, "csv", "Details,Values,\nname,price,city\nBar,4,Rome", "Details Values> name: Bar; price: 4; city: Rome")
	reads(t, parser, "csv", ",name,city\n0,Bar,Rome\n1,Inn,Bern", "> 0; name: Bar; city: Rome\n1; name: Inn; city: Bern")
	reads(t, parser, "csv", "only,header", "> only; header")
}

func zipped(parts ...string) string {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for pair := range slices.Chunk(parts, 2) {
		part, _ := archive.Create(pair[0])
		fmt.Fprint(part, pair[1])
	}
	archive.Close()
	return file.String()
}

func TestDOCX(t *testing.T) {
	t.Parallel()
	p := func(text string) string { return "<w:p><w:r><w:t>" + text + "</w:t></w:r></w:p>" }
	row := func(a, b string) string { return "<w:tr><w:tc>" + p(a) + "</w:tc><w:tc>" + p(b) + "</w:tc></w:tr>" }
	box := "<w:txbxContent>" + p("In a box") + "</w:txbxContent>"
	file := zipped("word/styles.xml", `<w:styles><w:style w:styleId="1"><w:name w:val="heading 1"/></w:style></w:styles>`,
		"word/footnotes.xml", "<w:footnotes>"+p("A note")+"</w:footnotes>",
		"word/document.xml", `<w:document><w:p><w:pPr><w:pStyle w:val="1"/></w:pPr><w:r><w:t>总则</w:t></w:r></w:p>
		<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:hyperlink><w:r><w:t>Link</w:t></w:r></w:hyperlink><w:r><w:tab/><w:instrText>PAGEREF x</w:instrText><w:t>3</w:t></w:r>
		<w:del><w:r><w:delText>gone</w:delText></w:r></w:del><mc:Choice>`+box+`</mc:Choice><mc:Fallback>`+box+`</mc:Fallback></w:p>
		<w:tbl>`+row("名", "值")+row("甲", "1")+`</w:tbl></w:document>`)
	reads(t, parser, "docx", file, "总则> 总则\n\nIn a box\n\nLink\t3", "总则> 名 | 值\n甲 | 1", "> A note")
	refuses(t, parser, "docx", file[:len(file)/2], "damaged")
	refuses(t, parser, "docx", zipped("word/document.xml", "<w:document>"+p("cut")), "damaged")
	refuses(t, parser, "docx", zipped("word/document.xml", "<w:document><w:p/></w:document>"), "OCR")
	refuses(t, parser, "docx", "\xd0\xcf\x11\xe0", "password")

	var huge bytes.Buffer
	archive := zip.NewWriter(&huge)
	if _, err := archive.CreateRaw(&zip.FileHeader{Name: "word/document.xml", Method: zip.Deflate, UncompressedSize64: 1 << 30}); err != nil {
		t.Fatal(err)
	}
	archive.Close()
	refuses(t, parser, "docx", huge.String(), "unzips to more than")
}

func TestLimits(t *testing.T) {
	t.Parallel()
	file := strings.Repeat("a,b\n", 1<<18)
	for reason, limits := range map[string]sandbox.Limits{
		"took more than 1ms": {Time: time.Millisecond, Memory: 1 << 30, Output: 1 << 30},
		"MB of text":         {Time: time.Minute, Memory: 1 << 30, Output: 1 << 10},
	} {
		refuses(t, document.Parser{Limits: limits}, "txt", file, reason)
	}
}
