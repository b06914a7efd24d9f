package tracing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/table"
)

// This file prints what sched why found, as text or as JSON.

// shownRows is the most causes of a wait, and other threads, that the text lists.
const shownRows = 6

func printVerdict(c *interp.Call, v verdict) (err error) {
	t := v.timeline
	if v.holdup != nil {
		c.Paragraph(t.WhoFroze() + " " + v.holdup.WhatElse())
	}
	if v.Explanation == nil {
		c.Paragraph(fmt.Sprintf("In %s, %s never waited for a CPU: it slept, or had one to itself.", v.source, t.Label(v.id)))
	} else {
		c.Paragraph(fmt.Sprintf("%s, %s. %s\n%s\n", t.HowLong(v.Explanation), v.which, t.HowBegun(v.Explanation), t.Why(v.Explanation)))
		err = printShares(c, t, v.Explanation)
		c.Paragraph("\n" + v.advice.says)
	}
	if v.advice.command != "" {
		c.Note("  " + v.advice.command)
	}
	if v.unseen {
		c.Paragraph("\nThe kernel has no descriptor of this program's Go runtime, so any wait in there looks like sleep.")
	}
	return cmp.Or(err, printOthers(c, t, v.others), printSlowestRequest(c, t, v.requests))
}

// printShares leaves out any share that is tiny beside the first.
func printShares(c *interp.Call, t *trace.Timeline, x *trace.Explanation) error {
	shares := x.Shares
	shown := slices.DeleteFunc(slices.Clone(shares[:min(len(shares), shownRows)]), func(s trace.Share) bool { return s.Time < shares[0].Time/20 })
	lentHeading := "" // there is no room for a column of dashes
	if slices.ContainsFunc(shown, func(s trace.Share) bool { return s.LentTo != 0 }) {
		lentHeading = "LENT TO"
	}
	err := interp.NewTable(c, []table.Column[trace.Share]{
		{Heading: "FOR", Cell: func(s trace.Share) table.Cell { return table.Micros(s.Time) }},
		{Heading: "CPU", Cell: func(s trace.Share) table.Cell { return table.Int(s.CPU) }},
		{Heading: "RAN INSTEAD", Left: true, Cell: func(s trace.Share) table.Cell {
			switch s.Instead.ID {
			case 0:
				return table.String("nothing")
			case x.ID:
				return table.String("itself")
			}
			return table.String(t.Label(s.Instead.ID) + ", " + s.Instead.Class())
		}},
		{Heading: "REASON", Left: true, Cell: func(s trace.Share) table.Cell { return table.String(s.Reason.String()) }},
		{Heading: lentHeading, Cell: func(s trace.Share) table.Cell { return table.Int(s.LentTo).OrDash() }},
	}).Print(shown...)
	if more := len(shares) - len(shown); more > 0 {
		c.Note(fmt.Sprintf("and %d shorter, which -json lists", more))
	}
	if totals := totalsByReason(x); len(totals) > 1 && len(shown) < len(shares) {
		c.Paragraph("In all: " + strings.Join(totals, ", ") + ".")
	}
	return err
}

// totalsByReason is for a wait that has too many shares to list. It leaves out tiny ones too.
func totalsByReason(x *trace.Explanation) (totals []string) {
	var reasons []trace.Reason
	for r := range trace.NumReasons {
		if x.ByReason[r] > x.Len()/20 {
			reasons = append(reasons, r)
		}
	}
	slices.SortStableFunc(reasons, func(a, b trace.Reason) int { return cmp.Compare(x.ByReason[b], x.ByReason[a]) })
	for _, r := range reasons {
		totals = append(totals, fmt.Sprint(r, " ", trace.Brief(x.ByReason[r])))
	}
	return totals
}

func otherColumns(t *trace.Timeline) []table.Column[*waiter] {
	return []table.Column[*waiter]{
		{Key: "id", Heading: "ID", Cell: func(w *waiter) table.Cell { return table.Int(w.ID) }},
		{Key: "thread", Heading: "NAME", Left: true, Cell: func(w *waiter) table.Cell { return table.String(t.Thread(w.ID)).As(t.ShortName(w.ID)) }},
		{Key: "class", Heading: "CLASS", Left: true, Cell: func(w *waiter) table.Cell { return format.ClassCell(w.Policy, w.Priority) }},
		{Key: "waits", Heading: "WAITS", Cell: func(w *waiter) table.Cell { return table.Int(len(w.waits)) }},
		{Key: "wait_us", Heading: "LONGEST", Cell: func(w *waiter) table.Cell { return table.Micros(w.longest.Len()) }},
		{Key: "reason", Heading: "REASON", Left: true, Cell: func(w *waiter) table.Cell { return table.String(t.Explain(w.longest).Main.Reason.String()) }},
	}
}

func printOthers(c *interp.Call, t *trace.Timeline, others []*waiter) error {
	if len(others) == 0 {
		return nil
	}
	c.Paragraph("\nIts program's other threads that waited, the most urgent first:")
	err := interp.NewTable(c, otherColumns(t)).Print(others[:min(len(others), shownRows)]...)
	if more := len(others) - shownRows; more > 0 {
		c.Note(fmt.Sprintf("and %d more, which -json lists", more))
	}
	return err
}

// identity has an empty name for a halted CPU.
func identity(t *trace.Timeline, id abi.TaskID) []table.Member {
	name := ""
	if id != 0 {
		name = t.Name(id)
	}
	return []table.Member{{Key: "id", Cell: table.Int(id)}, {Key: "name", Cell: table.String(name)}, {Key: "thread", Cell: table.String(t.Thread(id))}}
}

func printVerdictJSON(c *interp.Call, v verdict) error {
	t, x := v.timeline, v.Explanation
	members := append(identity(t, v.id), []table.Member{
		{Key: "window_ms", Cell: table.Millis(t.Whole.Len())},
		{Key: "waits", Cell: table.Int(v.waits)},
	}...)
	if h := v.holdup; h != nil {
		members = append(members, table.Member{Key: "frozen_for", Cell: table.Object([]table.Member{
			{Key: "id", Cell: table.Int(t.Mark.Task)},
			{Key: "time_us", Cell: table.Micros(h.Len())},
			{Key: "waited_us", Cell: table.Micros(h.Waited)},
			{Key: "ran_us", Cell: table.Micros(h.Ran)},
			{Key: "slept_us", Cell: table.Micros(h.Slept)},
		})})
	}
	if x != nil {
		var instead, others []table.Cell
		for _, s := range x.Shares {
			instead = append(instead, table.Object(append(identity(t, s.Instead.ID), []table.Member{
				{Key: "cpu", Cell: table.Int(s.CPU)},
				{Key: "time_us", Cell: table.Micros(s.Time)},
				{Key: "reason", Cell: table.String(s.Reason.String())},
				{Key: "lent_to", Cell: table.Int(s.LentTo)},
			}...)))
		}
		for _, w := range v.others {
			var row []table.Member
			for _, column := range otherColumns(t) {
				row = append(row, table.Member{Key: column.Key, Cell: column.Cell(w)})
			}
			others = append(others, table.Object(row))
		}
		members = append(members, []table.Member{
			{Key: "wait_us", Cell: table.Micros(x.Len())},
			{Key: "whole", Cell: table.Bool(x.Whole())},
			{Key: "at_us", Cell: table.Micros(x.From.Since(0))},
			{Key: "cpu", Cell: table.Int(x.CPU())},
			{Key: "origin", Cell: table.String(x.Origin.String())},
			{Key: "waker", Cell: table.Int(x.Waker)},
			{Key: "reason", Cell: table.String(x.Main.Reason.String())},
			{Key: "instead", Cell: table.List(instead)},
			{Key: "advice", Cell: table.String(v.advice.command)},
			{Key: "advice_text", Cell: table.String(v.advice.says)},
			{Key: "others", Cell: table.List(others)},
		}...)
	}
	if len(v.requests) > 0 {
		members = append(members, []table.Member{
			{Key: "requests", Cell: table.Int(len(v.requests))},
			{Key: "slowest_request", Cell: requestJSON(t, trace.Slowest(v.requests))},
		}...)
	}
	_, err := fmt.Fprintln(c.Stdout, table.Object(members))
	return err
}
