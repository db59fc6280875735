// Package knowledge keeps knowledge bases: it indexes their documents in the
// background, and searches them by keyword, by vector, or by both.
//
// Each indexing of a document writes its chunks under a new generation, in short
// transactions, and one more then makes that generation live. A generation never
// changes, so a node may keep what it derives from one for as long as it likes.
// Each search asks the store which generations are live.
package knowledge

import (
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/protocol"
)

// Kind is that of knowledge bases.
var Kind = &catalog.Kind{
	Name: "knowledge_base", Prefix: "kb_", Noun: protocol.Phrasef("knowledge base"),
	NotFound: protocol.CodeKnowledgeNotFound, NameTaken: protocol.CodeKnowledgeNameTaken,
}
