package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/lagom-os/lagom/cmd/lagom/internal/timeline"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace"
	"github.com/lagom-os/lagom/internal/typed"
	"github.com/lagom-os/lagom/rq"
)

var traceCommand = command{
	name:      "trace",
	arguments: "[flags] FILE",
	summary:   "turn a trace's dump into a picture and a file for Perfetto",
	details: `Trace reads a dump from "lagom run -trace", or finds the shell's "trace dump" in
a captured log. FILE may be - for stdin. It writes NAME.json, which
ui.perfetto.dev opens, and NAME.svg, a timeline of one wait: the one that froze
the trace, or else the longest.

Of a dump that is cut short it uses what is whole, and says so.`,
	order: flagsAnywhere,
	declare: func(flags *flag.FlagSet) action {
		c := new(converter)
		c.declare(flags)
		return func(_ context.Context, _ builder, args []string) (int, error) { return 0, c.run(args) }
	},
}

// A converter carries out "lagom trace".
type converter struct {
	output  string
	task    abi.TaskID
	span    *trace.Span // nil without -from and -to
	salvage bool
}

func (c *converter) declare(flags *flag.FlagSet) {
	flags.StringVar(&c.output, "o", "", "the `name` to write to; if it ends in .json or .svg, only that file is written\n(default FILE's, without its extension)")
	flags.Func("task", "draw the longest wait of the task with this `id`", func(text string) error {
		id, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
		if c.task = abi.TaskID(id); err != nil || id < 1 {
			return errors.New("want a task's id")
		}
		return nil
	})
	bound := func(end func() *abi.Time) func(string) error {
		return func(text string) error {
			since, err := typed.Duration(text)
			if err != nil || since < 0 {
				return errors.New("want a time since boot, such as 1.25s")
			}
			if c.span == nil {
				c.span = &trace.Span{To: rq.Never}
			}
			*end() = abi.Time(since)
			return nil
		}
	}
	flags.Func("from", "draw from this `time` since boot, such as 1.25s", bound(func() *abi.Time { return &c.span.From }))
	flags.Func("to", "draw up to this `time` since boot", bound(func() *abi.Time { return &c.span.To }))
	flags.BoolVar(&c.salvage, "salvage", false, "use the good lines of a damaged dump")
}

func (c *converter) run(args []string) error {
	if len(args) != 1 {
		return usagef("usage: lagom trace [flags] FILE")
	}
	input := args[0]
	dump, err := c.read(input)
	if err != nil {
		return err
	}
	notes := caveats(dump)
	for _, note := range notes {
		fmt.Fprintln(os.Stderr, "lagom:", note)
	}
	t := trace.NewTimeline(&dump.Trace)
	view, err := timeline.NewView(t, c.task, c.span)
	if err != nil {
		return err
	}
	outputs, err := c.outputs(input)
	if err != nil {
		return err
	}
	for _, path := range outputs {
		write := func(w io.Writer) error { return timeline.WritePerfetto(w, t) }
		if filepath.Ext(path) == ".svg" {
			write = func(w io.Writer) error { return timeline.WriteSVG(w, t, view, notes) }
		}
		if err := writeOutput(path, write); err != nil {
			return err
		}
	}
	_, err = fmt.Printf("%s\nWrote %s: %d events in %s.\n",
		strings.Join(view.Caption, "\n"), strings.Join(outputs, " and "), len(t.Events), trace.Brief(t.End.Since(t.Start)))
	return err
}

func (c *converter) read(path string) (*trace.Dump, error) {
	var log io.Reader = os.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		log = file
	}
	dump, err := trace.Parse(asUTF8(log))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case dump.Damage != nil && !c.salvage:
		return nil, fmt.Errorf("%s: the dump is damaged: %w; capture it again, or use its good lines with -salvage", path, dump.Damage)
	}
	return dump, nil
}

// caveats returns what a dump lacks, in sentences.
func caveats(d *trace.Dump) (notes []string) {
	if d.Others > 0 {
		notes = append(notes, fmt.Sprintf("The log has %d dumps, and this is the last.", d.Others+1))
	}
	if d.NoBegin {
		notes = append(notes, fmt.Sprintf("The dump is truncated: its beginning is missing. The %d whole events after that are used.", len(d.Events)))
	}
	if d.NoEnd {
		notes = append(notes, fmt.Sprintf("The dump is truncated: its end is missing. The %d whole events before that are used.", len(d.Events)))
	}
	if d.Damage != nil {
		notes = append(notes, fmt.Sprintf("The dump is damaged: %v. Some turns and waits may look longer than they were.", d.Damage))
	}
	if lost := d.TotalLost(); lost > 0 {
		notes = append(notes, fmt.Sprintf("%d older events were lost.", lost))
	}
	return notes
}

// outputs returns the files to write, none of which is the input.
func (c *converter) outputs(input string) ([]string, error) {
	name := c.output
	if name == "" && input == "-" {
		name = "trace"
	} else if name == "" {
		name = strings.TrimSuffix(input, filepath.Ext(input))
	}
	paths := []string{name + ".json", name + ".svg"}
	if ext := filepath.Ext(c.output); ext == ".json" || ext == ".svg" {
		paths = []string{c.output}
	}
	for _, path := range paths {
		old, err := os.Stat(path)
		if read, _ := os.Stat(input); err == nil && os.SameFile(old, read) {
			return nil, fmt.Errorf("writing %s would destroy the dump; choose another name with -o", path)
		}
	}
	return paths, nil
}
