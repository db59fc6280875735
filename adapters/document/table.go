package document

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxSpan is the most columns that HTML lets a cell span.
const maxSpan = 1000

// cell is one of a table, which may have been merged with its neighbours.
type cell struct {
	paragraphs []string
	beside     int  // how many more columns it covers
	below      int  // how many more rows, which in HTML have no cell in its place
	continues  bool // it only holds the place of the one above, as in Word
}

// extra returns by how much a span is more than 1.
func extra(span string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(span))
	return min(max(n, 1), maxSpan) - 1
}

// layOut returns the text of the cells, each in its own column. A label that is merged
// down is repeated, since a row may come to be in a chunk without those above it.
func layOut(table [][]cell) [][]string {
	rows := make([][]string, len(table))
	above := map[int]cell{} // by column
	for i, cells := range table {
		column := 0
		place := func(c cell) {
			text := strings.Join(c.paragraphs, "\n\n")
			rows[i] = append(append(rows[i], make([]string, column-len(rows[i]))...), text)
			if utf8.RuneCountInString(text) > maxSection {
				c.paragraphs = nil
			}
			above[column] = c
			column += 1 + c.beside
		}
		carryDown := func() {
			for c := above[column]; c.below > 0; c = above[column] {
				c.below--
				place(c)
			}
		}
		for _, c := range cells {
			if carryDown(); c.continues && !hasText(strings.Join(c.paragraphs, "")) {
				c.paragraphs = above[column].paragraphs
			}
			place(c)
		}
		carryDown()
	}
	return rows
}
