//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

type verdict string

const (
	ok      verdict = "ok"
	off     verdict = "off"
	unsure  verdict = "unsure" // the host's noise could make it either
	skipped verdict = "skip"
	shown   verdict = "info" // nothing is promised
)

// A row is one figure of an experiment.
type row struct {
	Experiment string             `json:"experiment"`
	What       string             `json:"what"`
	Expected   string             `json:"expected,omitempty"`
	Measured   *float64           `json:"measured,omitempty"`
	Unit       string             `json:"unit,omitempty"`
	Verdict    verdict            `json:"verdict"`
	Reason     string             `json:"reason,omitempty"` // for a skip, or if it is unsure
	Details    map[string]float64 `json:"details,omitempty"`

	details []detail // in order, for the table
}

// A detail is a further figure that helps to explain a row.
type detail struct {
	name string
	figure
}

// A report holds an experiment's rows until it ends, since output would disturb it.
type report struct {
	out     io.Writer
	json    bool
	pending []row
	count   map[verdict]int // nil before the first flush
}

func (r *report) add(next row) { r.pending = append(r.pending, next) }

// expect adds a row that compares a figure with its bound.
func (r *report) expect(what string, want bound, got figure, details ...detail) {
	next := row{What: what, Measured: new(got.rounded()), Unit: got.unit, Verdict: shown, Details: map[string]float64{}, details: details}
	if want.holds != nil {
		next.Expected, next.Verdict = withUnit(want.text, got.unit), off
		if want.holds(got.value) {
			next.Verdict = ok
		}
	}
	for _, d := range details {
		key := strings.ReplaceAll(withUnit(d.name, d.unit), " ", "_")
		next.Details[key] = d.rounded()
	}
	r.add(next)
}

// The table fits in 80 columns.
const (
	rowFormat  = "%-9s %-37s %15s %9s %s\n"
	noteIndent = "            "
	width      = 80
)

// flush prints the rows so far as an experiment's.
func (r *report) flush(experiment string) error {
	var text bytes.Buffer
	if r.count == nil {
		r.count = map[verdict]int{}
		if !r.json {
			fmt.Fprintf(&text, rowFormat, "NAME", "WHAT", "EXPECTED", "MEASURED", "")
		}
	}
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	for _, row := range r.pending {
		row.Experiment = experiment
		r.count[row.Verdict]++
		if !r.json {
			row.print(&text)
		} else if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	r.pending = nil
	_, err := text.WriteTo(r.out)
	return err
}

func (r row) print(w io.Writer) {
	if r.Verdict == skipped {
		fmt.Fprintf(w, "%-9s %-63s %s\n%s%s\n", r.Experiment, r.What, r.Verdict, noteIndent, r.Reason)
		return
	}
	fmt.Fprintf(w, rowFormat, r.Experiment, r.What, r.Expected, figure{*r.Measured, r.Unit}, r.Verdict)
	line := ""
	for i, d := range r.details {
		item := d.name + " " + d.String()
		if i < len(r.details)-1 {
			item += ", "
		}
		if len(noteIndent+line+item) > width {
			fmt.Fprintln(w, noteIndent+strings.TrimSpace(line))
			line = ""
		}
		line += item
	}
	if line != "" {
		fmt.Fprintln(w, noteIndent+line)
	}
	if r.Reason != "" {
		fmt.Fprintln(w, noteIndent+r.Reason)
	}
}
