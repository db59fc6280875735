package document

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/larkpal/larkpal/hub/knowledge/chunk"
)

const (
	// sampleRows is how many rows decide the separator and the header.
	sampleRows = 50
	// oneColumn is a separator that no cleaned text has.
	oneColumn = '\x1f'
)

// separatorLine is how a file tells Excel its separator.
var separatorLine = regexp.MustCompile(`^"?sep=(.)"?\n`)

// parseCSV writes each row as "column: value; column: value", so that it makes sense
// in any chunk. What stands above the header becomes the section.
func parseCSV(text string) ([]chunk.Passage, error) {
	separator := separatorOf(text)
	if named := separatorLine.FindStringSubmatch(text); named != nil {
		separator, text = []rune(named[1])[0], text[len(named[0]):]
	}
	rows, err := readRows(text, separator, len(text))
	if err != nil {
		return nil, fmt.Errorf("the file cannot be read as CSV (%w): save it again", err)
	}
	if len(rows) == 0 {
		return nil, nil
	}
	at := headerOf(rows[:min(len(rows), sampleRows)])
	var o outline
	var titles []string
	for _, row := range rows[:at] {
		titles = append(titles, strings.Join(row, " "))
	}
	o.heading(strings.Join(titles, " "))
	if o.text.String() == o.section { // which has all of it
		o.text.Reset()
	}

	var body strings.Builder
	header := rows[at]
	if len(rows) == at+1 {
		header, at = nil, at-1
	}
	for _, row := range rows[at+1:] {
		writeRow(&body, header, row)
	}
	return append(o.done(), chunk.Passage{Text: body.String(), Section: o.section, Table: true}), nil
}

func writeRow(to *strings.Builder, header, row []string) {
	separator := ""
	for i, value := range row {
		if value == "" {
			continue
		}
		to.WriteString(separator)
		if separator = "; "; i < len(header) && header[i] != "" {
			to.WriteString(header[i] + ": ")
		}
		to.WriteString(value)
	}
	to.WriteByte('\n')
}

// readRows returns the first rows that are not empty, each cell as one line.
func readRows(text string, separator rune, limit int) (rows [][]string, err error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.TrimLeadingSpace = separator, -1, true, separator != '\t'
	for len(rows) < limit {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		for i, cell := range row {
			row[i] = oneLine(cell)
		}
		if filled(row) > 0 {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

func filled(row []string) (cells int) {
	for _, cell := range row {
		if cell != "" {
			cells++
		}
	}
	return cells
}

// separatorOf returns the one that cuts the most rows to one width, and of those the widest.
func separatorOf(text string) rune {
	best, bestScore := oneColumn, []int{0, 0}
	for _, separator := range "\t;,|" { // of equals the first, since commas are common inside values
		rows, _ := readRows(text, separator, sampleRows)
		width, regular := usualWidth(rows)
		cut := len(slices.DeleteFunc(slices.Clone(rows), func(row []string) bool { return len(row) == 1 }))
		// Only titles have no separator, and most rows are not titles.
		if width == 0 || len(rows[0]) == 1 && (2*cut < len(rows) || regular < 2) {
			continue
		}
		if score := []int{cut + regular, width}; slices.Compare(score, bestScore) > 0 {
			best, bestScore = separator, score
		}
	}
	return best
}

// usualWidth returns the most common number of cells above 1, and how many rows have it.
func usualWidth(rows [][]string) (width, count int) {
	counts := map[int]int{}
	for _, row := range rows {
		if counts[len(row)]++; len(row) > 1 && counts[len(row)] > count {
			width, count = len(row), counts[len(row)]
		}
	}
	return width, count
}

// headerOf returns the place of the first row that has more than half as many cells filled as a full one.
func headerOf(rows [][]string) int {
	counts := make([]int, len(rows))
	for i, row := range rows {
		counts[i] = filled(row)
	}
	full := slices.Sorted(slices.Values(counts))[len(counts)*3/4]
	at := slices.IndexFunc(counts, func(n int) bool { return 2*n > full })
	// One with gaps only groups the columns, if names fill the next row and numbers begin below that.
	if at+2 < len(rows) && rows[at][0] != "" && counts[at] < counts[at+1] && !hasNumber(rows[at+1]) && hasNumber(rows[at+2]) {
		at++
	}
	return at
}

func hasNumber(row []string) bool {
	return slices.ContainsFunc(row, func(cell string) bool { return cell != "" && '0' <= cell[0] && cell[0] <= '9' })
}
