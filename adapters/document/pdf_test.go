//go:build !race

// The race detector would make the PDF engine take a minute to compile.

package document_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/larkpal/larkpal/adapters/document"
)

// pdf writes a file whose pages have these lines. A bookmark named Prices leads to the last page.
func pdf(trailer string, pages ...string) string {
	const firstPage = 6
	var kids strings.Builder
	for i := range pages {
		fmt.Fprintf(&kids, "%d 0 R ", firstPage+2*i)
	}
	objects := []string{
		"<</Type/Catalog/Pages 2 0 R/Outlines<</First 5 0 R/Last 5 0 R>>>>",
		fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>>>", len(pages), &kids),
		"<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts[4 0 R]>>",
		"<</Type/Font/Subtype/CIDFontType0/BaseFont/STSong-Light/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>>>",
		fmt.Sprintf("<</Title(Prices)/Dest[%d 0 R/Fit]>>", firstPage+2*len(pages)-2),
	}
	for i, page := range pages {
		content := []byte("BT /F 12 Tf 20 TL 50 700 Td")
		for line := range strings.FieldsFuncSeq(page, func(r rune) bool { return r == '\n' }) {
			encoded, _ := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(line)
			content = fmt.Appendf(content, " <%x> '", encoded)
		}
		objects = append(objects, fmt.Sprintf("<</Type/Page/Parent 2 0 R/Contents %d 0 R>>", firstPage+2*i+1),
			fmt.Sprintf("<</Length %d>>\nstream\n%s ET\nendstream", len(content)+3, content))
	}
	file, offsets := "%PDF-1.4\n", ""
	for i, object := range objects {
		offsets += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return file + fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %[1]d/Root 1 0 R%[3]s>>\nstartxref\n%d\n%%%%EOF\n", len(objects)+1, offsets, trailer, len(file))
}

func TestPDF(t *testing.T) {
	t.Parallel()
	p := document.Parser{CacheDir: t.TempDir(), Limits: document.DefaultLimits}
	reads(t, p, "pdf", pdf("", "总则\n本办法适用于公司的全体员\n工。\n附则", "", "上接前页。\nPrices\n每月九十九元。"),
		"1 > 总则\n本办法适用于公司的全体员工。\n附则", "3 > 上接前页。", "3 Prices> Prices\n\n每月九十九元。")
	refuses(t, p, "pdf", pdf("", ""), "OCR")
	refuses(t, p, "pdf", "%PDF-1.4\n1 0 obj", "damaged")
	key := strings.Repeat("ab", 32)
	refuses(t, p, "pdf", pdf("/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<"+key+">/U<"+key+">>>", "秘密"), "password")

	p.Limits.Memory = 1 << 20
	refuses(t, p, "pdf", pdf("", "文字"), "memory")
}
