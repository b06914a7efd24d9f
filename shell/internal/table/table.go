// Package table prints a report as aligned text or as one JSON object a row,
// from a single description of its columns.
package table

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

const gap = "  "

// A Column describes one value of a row of type R.
type Column[R any] struct {
	Key     string // in JSON
	Heading string // in text, which leaves out a column without one
	Left    bool   // text is aligned on the right unless this is set
	Width   int    // room to keep for rows that are printed later
	Cell    func(R) Cell
}

// A Table prints rows of type R.
type Table[R any] struct {
	columns []Column[R]
	sheet
}

// A sheet is the part of a Table that does not depend on the type of its rows. The compiler
// repeats generic code for each such type, and the shell has dozens.
type sheet struct {
	out     io.Writer
	json    bool
	layouts []layout
	headed  bool
}

// A layout is a Column without its Cell.
type layout struct {
	key, heading string
	left         bool
	width        int
}

// New returns a table that prints to out, as JSON or as text.
func New[R any](out io.Writer, json bool, columns []Column[R]) *Table[R] {
	t := &Table[R]{sheet: sheet{out: out, json: json}}
	for _, c := range columns {
		if json || c.Heading != "" {
			t.columns, t.layouts = append(t.columns, c), append(t.layouts, layout{c.Key, c.Heading, c.Left, c.Width})
		}
	}
	return t
}

// Print prints rows in one write. In text, the headings precede the first.
func (t *Table[R]) Print(rows ...R) error { return t.print(len(rows), cellsOf(t.columns, rows)) }

// A grid returns any cell of some rows.
type grid func(row, column int) Cell

func cellsOf[R any](columns []Column[R], rows []R) grid {
	return func(row, column int) Cell { return columns[column].Cell(rows[row]) }
}

func (s *sheet) print(rows int, cell grid) error {
	var b bytes.Buffer
	if s.json {
		s.formatJSON(&b, rows, cell)
	} else {
		s.formatText(&b, rows, cell)
	}
	_, err := b.WriteTo(s.out)
	return err
}

func (s *sheet) formatJSON(b *bytes.Buffer, rows int, cell grid) {
	members := make([]Member, len(s.layouts))
	for row := range rows {
		for i, l := range s.layouts {
			members[i] = Member{l.key, cell(row, i)}
		}
		fmt.Fprintln(b, Object(members))
	}
}

func (s *sheet) formatText(b *bytes.Buffer, rows int, cell grid) {
	var lines [][]string
	addLine := func(text func(column int) string) {
		line := make([]string, len(s.layouts))
		for i, l := range s.layouts {
			line[i] = text(i)
			s.layouts[i].width = max(l.width, utf8.RuneCountInString(line[i]))
		}
		lines = append(lines, line)
	}
	if !s.headed {
		s.headed = true
		addLine(func(column int) string { return s.layouts[column].heading })
	}
	for row := range rows {
		addLine(func(column int) string { return cell(row, column).text })
	}
	for _, line := range lines {
		for i, l := range s.layouts {
			if l.left {
				l.width = -l.width
			}
			line[i] = fmt.Sprintf("%*s", l.width, line[i])
		}
		fmt.Fprintln(b, strings.TrimRight(strings.Join(line, gap), " "))
	}
}

// PrintSideways prints text with a line for each column, for reports that have
// many. Rows that do not fit in width characters continue in another block.
func PrintSideways[R any](out io.Writer, width int, columns []Column[R], rows []R) error {
	headings := make([]string, len(columns))
	for i, c := range columns {
		headings[i] = c.Heading
	}
	return printSideways(out, width, headings, len(rows), cellsOf(columns, rows))
}

func printSideways(out io.Writer, width int, headings []string, rows int, cell grid) error {
	labels := layout{heading: headings[0], left: true}
	cellWidth := 0
	for column, heading := range headings {
		labels.width = max(labels.width, utf8.RuneCountInString(heading))
		for row := range rows {
			cellWidth = max(cellWidth, utf8.RuneCountInString(cell(row, column).text))
		}
	}
	perBlock := max(1, (width-labels.width)/(len(gap)+cellWidth))
	for first := 0; first < rows; first += perBlock {
		if first > 0 {
			fmt.Fprintln(out)
		}
		block := sheet{out: out, layouts: []layout{labels}}
		for row := first; row < min(first+perBlock, rows); row++ {
			block.layouts = append(block.layouts, layout{heading: cell(row, 0).text, width: cellWidth})
		}
		// The first column has become the headings, and the other headings the first column.
		err := block.print(len(headings)-1, func(line, place int) Cell {
			if place == 0 {
				return Cell{text: headings[line+1]}
			}
			return cell(first+place-1, line+1)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
