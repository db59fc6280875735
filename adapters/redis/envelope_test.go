package redis

import (
	"testing"

	"github.com/larkpal/larkpal/hub/brokertest"
	"github.com/larkpal/larkpal/protocol"
)

// FuzzEnvelope checks that whatever the decoder lets through can be folded,
// shown to clients and sent on unchanged.
func FuzzEnvelope(f *testing.F) {
	const sender = "123456789012"
	for _, e := range brokertest.EveryKind() {
		envelope, err := appendEnvelope(nil, sender, e)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(envelope))
		f.Add(string(envelope[:len(envelope)-1]))
	}
	f.Fuzz(func(t *testing.T, envelope string) {
		own := sentBy(envelope, sender)
		e, err := openEnvelope(envelope)
		if err != nil {
			return
		}
		if own != (envelope[1:1+idLength] == sender) {
			t.Errorf("sentBy is %v", own)
		}
		protocol.NewFold(new(protocol.Run)).Apply(e)
		for d := range protocol.Dialect(protocol.Dialects) {
			d.Encode(e, "cursor")
		}
		if formOf(e) == formJSON {
			return
		}
		again, _ := appendEnvelope(nil, sender, e)
		back, err := openEnvelope(string(again))
		if err != nil || back.Kind != e.Kind || back.Seq != e.Seq || back.Run != e.Run || back.Text != e.Text {
			t.Fatalf("%+v came back as %+v, %v", e, back, err)
		}
	})
}
