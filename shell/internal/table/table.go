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
	out     io.Writer
	json    bool
	columns []Column[R]
	headed  bool
}

// New returns a table that prints to out, as JSON or as text.
func New[R any](out io.Writer, json bool, columns []Column[R]) *Table[R] {
	t := &Table[R]{out: out, json: json}
	for _, c := range columns {
		if json || c.Heading != "" {
			t.columns = append(t.columns, c)
		}
	}
	return t
}

// Print prints rows in one write. In text, the headings precede the first.
func (t *Table[R]) Print(rows ...R) error {
	var b bytes.Buffer
	if t.json {
		t.formatJSON(&b, rows)
	} else {
		t.formatText(&b, rows)
	}
	_, err := b.WriteTo(t.out)
	return err
}

func (t *Table[R]) formatJSON(b *bytes.Buffer, rows []R) {
	members := make([]Member, len(t.columns))
	for _, row := range rows {
		for i, c := range t.columns {
			members[i] = Member{c.Key, c.Cell(row)}
		}
		fmt.Fprintln(b, Object(members))
	}
}

func (t *Table[R]) formatText(b *bytes.Buffer, rows []R) {
	var lines [][]string
	addLine := func(text func(Column[R]) string) {
		line := make([]string, len(t.columns))
		for i, c := range t.columns {
			line[i] = text(c)
			t.columns[i].Width = max(c.Width, utf8.RuneCountInString(line[i]))
		}
		lines = append(lines, line)
	}
	if !t.headed {
		t.headed = true
		addLine(func(c Column[R]) string { return c.Heading })
	}
	for _, row := range rows {
		addLine(func(c Column[R]) string { return c.Cell(row).text })
	}
	for _, line := range lines {
		for i, c := range t.columns {
			if c.Left {
				c.Width = -c.Width
			}
			line[i] = fmt.Sprintf("%*s", c.Width, line[i])
		}
		fmt.Fprintln(b, strings.TrimRight(strings.Join(line, gap), " "))
	}
}

// PrintSideways prints text with a line for each column, for reports that have
// many. Rows that do not fit in width characters continue in another block.
func PrintSideways[R any](out io.Writer, width int, columns []Column[R], rows []R) error {
	labels := Column[Column[R]]{Heading: columns[0].Heading, Left: true, Cell: func(c Column[R]) Cell { return Cell{text: c.Heading} }}
	cellWidth := 0
	for _, c := range columns {
		labels.Width = max(labels.Width, utf8.RuneCountInString(c.Heading))
		for _, row := range rows {
			cellWidth = max(cellWidth, utf8.RuneCountInString(c.Cell(row).text))
		}
	}
	perBlock := max(1, (width-labels.Width)/(len(gap)+cellWidth))
	for first := 0; first < len(rows); first += perBlock {
		if first > 0 {
			fmt.Fprintln(out)
		}
		block := []Column[Column[R]]{labels}
		for _, row := range rows[first:min(first+perBlock, len(rows))] {
			cell := func(c Column[R]) Cell { return c.Cell(row) }
			block = append(block, Column[Column[R]]{Heading: cell(columns[0]).text, Width: cellWidth, Cell: cell})
		}
		if err := New(out, false, block).Print(columns[1:]...); err != nil {
			return err
		}
	}
	return nil
}
