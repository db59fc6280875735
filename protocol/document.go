package protocol

// DocumentProgress says how far the indexing of a knowledge base's document has got.
type DocumentProgress struct {
	ID       string `json:"id"`
	Base     string `json:"knowledge_base_id"`
	Filename string `json:"filename"`
	Status   string `json:"status"`
	Stage    string `json:"stage"`
	Progress int    `json:"progress"` // per cent
	Chunks   int    `json:"chunk_count"`
	Error    *Error `json:"error"`
}
