//go:build !race

// The race detector would make the PDF engine take a minute to compile.

package v1_test

import (
	"testing"
	"time"

	"github.com/larkpal/larkpal/http/servertest"
)

// kbPartlyScanned has text on its second page, only a number on its third, and nothing on its first and last.
const kbPartlyScanned = `%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Count 4/Kids[3 0 R 4 0 R 5 0 R 6 0 R]/MediaBox[0 0 600 800]
	/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
3 0 obj <</Type/Page/Parent 2 0 R>> endobj
4 0 obj <</Type/Page/Parent 2 0 R/Contents 7 0 R>> endobj
5 0 obj <</Type/Page/Parent 2 0 R/Contents 8 0 R>> endobj
6 0 obj <</Type/Page/Parent 2 0 R>> endobj
7 0 obj <</Length 36>> stream
BT /F 12 Tf 50 700 Td (Prices) Tj ET
endstream endobj
8 0 obj <</Length 35>> stream
BT /F 12 Tf 50 700 Td (- 3 -) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
`

func TestKnowledgeNamesPagesWithoutText(t *testing.T) {
	t.Parallel()
	base := kbCreate(servertest.Start(t, nil).Admin("default"), `{"name":"scans"}`)
	base.Do("GET", base.add("pets.txt", kbPets), nil).WantData(`{"pages_without_text":[]}`)
	path := base.path + "/documents/" + base.upload("contract.pdf", kbPartlyScanned).Want(202).ID()
	// Compiling the engine can outlast Eventually on a busy machine. The parser's own limit ends this wait.
	for base.Do("GET", path, nil).Want(200).Data("status") == "processing" {
		time.Sleep(250 * time.Millisecond)
	}
	base.Do("GET", path, nil).WantData(`{"status":"completed","page_count":4,"pages_without_text":[1,3,4]}`)
}
