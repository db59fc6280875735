package agent

import "slices"

// minExcerpt is the fewest tokens that are worth cutting a text down to.
const minExcerpt = 128

// trim fits earlier runs (newest first) and this run's turns into room, and returns
// both oldest first. The turns come first, but leave a quarter for what led to them.
func trim(past [][]Message, turns []Message, room int) (keptPast, keptTurns []Message) {
	keptTurns = trimTurns(turns, room-totalTokens(trimPast(past, room/4)))
	return trimPast(past, room-totalTokens(keptTurns)), keptTurns
}

// trimPast keeps the newest runs. One that is too long loses its tool results
// before anything else, and the first to be too long even then is the last kept.
func trimPast(past [][]Message, room int) []Message {
	var kept [][]Message
	for _, messages := range past {
		if totalTokens(withoutResults(messages)) > room {
			kept = append(kept, excerpt(messages, room))
			break
		}
		messages = dropResults(messages, room)
		kept, room = append(kept, messages), room-totalTokens(messages)
	}
	slices.Reverse(kept)
	return slices.Concat(kept...)
}

// excerpt reduces a run to the beginnings of its prompt and its last answer.
func excerpt(messages []Message, room int) []Message {
	if room < 2*minExcerpt {
		return nil
	}
	room -= 2 * framingTokens
	prompt, answer := messages[0], messages[len(messages)-1]
	prompt.Text = clip(prompt.Text, max(room/2, room-tokens(answer.Text)))
	answer.Text, answer.Thinking = clip(answer.Text, room-tokens(prompt.Text)), ""
	return []Message{prompt, answer}
}

// trimTurns keeps the newest turn whatever the room, since the model has yet to
// read its results. Older turns lose their results first, so that the model still
// knows what it has done, and only then are left out.
func trimTurns(turns []Message, room int) []Message {
	if len(turns) == 0 || totalTokens(turns) <= room {
		return turns
	}
	older := turns[:len(turns)-1]
	bare := withoutResults(older)
	newest := shareRoom(turns[len(older)], room-min(totalTokens(bare), room/4))
	room -= newest.tokens()
	for size := totalTokens(bare); len(older) > 0 && size > room; older, bare = older[1:], bare[1:] {
		size -= bare[0].tokens()
	}
	return append(dropResults(older, room), newest)
}

// shareRoom cuts the longest results of a turn to the one length at which it fits.
func shareRoom(turn Message, room int) Message {
	sizes := make([]int, len(turn.Calls))
	room -= turn.tokens()
	for i, call := range turn.Calls {
		sizes[i] = tokens(call.Result)
		room += sizes[i]
	}
	slices.Sort(sizes)
	for i, size := range sizes {
		if share := room / (len(sizes) - i); size > share {
			return clipResults(turn, max(share, minExcerpt))
		}
		room -= size
	}
	return turn
}

// dropResults cuts tool results, the oldest first, until the messages fit or none is left.
func dropResults(messages []Message, room int) []Message {
	messages = slices.Clone(messages)
	excess := totalTokens(messages) - room
	for i := 0; i < len(messages) && excess > 0; i++ {
		bare := clipResults(messages[i], 0)
		excess -= messages[i].tokens() - bare.tokens()
		messages[i] = bare
	}
	return messages
}

func withoutResults(messages []Message) []Message { return dropResults(messages, 0) }

func clipResults(turn Message, limit int) Message {
	turn.Calls = slices.Clone(turn.Calls)
	for i := range turn.Calls {
		turn.Calls[i].Result = clip(turn.Calls[i].Result, limit)
	}
	return turn
}
