package keyword

// list is the texts that have a term.
type list struct {
	postings    []posting
	texts, last uint32
	pending     uint32 // times in the text being added
}

// posting holds a text's distance from the one before it, above the number of times that it
// has the term. With 0 times it only bridges a gap, in units of farStep. The size is
// fixed, since the branches of a varint would be most of a search's time.
type posting uint16

const (
	timesBits = 4
	maxTimes  = 1<<timesBits - 1 // by when BM25 has all but stopped growing
	farStep   = 1 << (16 - timesBits)
)

// add adds the pending text.
func (l *list) add(slot uint32) {
	step := slot - l.last
	for step >= farStep {
		units := min(step/farStep, farStep-1)
		l.postings, step = append(l.postings, posting(units<<timesBits)), step-units*farStep
	}
	l.postings = append(l.postings, posting(step<<timesBits|min(l.pending, maxTimes)))
	l.texts, l.last, l.pending = l.texts+1, slot, 0
}

// all yields each text that has the term, and how many times.
func (l list) all(yield func(slot, times uint32) bool) {
	var slot uint32
	for _, p := range l.postings {
		step, times := uint32(p>>timesBits), uint32(p&maxTimes)
		if times == 0 {
			slot += step * farStep
		} else if slot += step; !yield(slot, times) {
			return
		}
	}
}
