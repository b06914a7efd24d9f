package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lagom-os/lagom/cmd/lagom/internal/timeline"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/output"
	"github.com/lagom-os/lagom/internal/trace"
	"github.com/lagom-os/lagom/internal/typed"
)

var traceCommand = command{
	name:      "trace",
	arguments: "[flags] FILE",
	summary:   "turn a trace's dump into a picture and a file for Perfetto",
	details: `Trace reads a dump from "lagom run -trace", or finds the shell's "trace dump" in
a captured log. FILE may be - for stdin. It writes NAME.json, which
ui.perfetto.dev opens, and NAME.svg, a timeline of one wait: the one that froze
the trace, or else the longest. With -from or -to, both hold only that stretch.

Of a dump that is cut short it uses what is whole, and says so.`,
	order: flagsAnywhere,
	declare: func(flags *flag.FlagSet) action {
		c := new(converter)
		c.declare(flags)
		return func(ctx context.Context, _ builder, args []string) (int, error) { return 0, c.run(ctx, args) }
	},
}

// A converter carries out "lagom trace".
type converter struct {
	output  string
	task    abi.TaskID
	span    *timeline.Stretch // nil without -from and -to
	salvage bool
	request bool
}

func (c *converter) declare(flags *flag.FlagSet) {
	flags.StringVar(&c.output, "o", "", "the `name` to write to; if it ends in .json or .svg, only that file is written\n(default FILE's, without its extension)")
	flags.Func("task", "draw the longest wait of the task with this `id`", func(text string) error {
		id, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
		c.task = abi.TaskID(id)
		if err != nil || id < 1 {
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
				c.span = &timeline.Stretch{Span: trace.Span{To: abi.Never}, Unit: timeline.UnitOf(text)}
			}
			*end() = abi.Time(since)
			return nil
		}
	}
	flags.Func("from", "use only the part from this `time` since boot, such as 1.25s", bound(func() *abi.Time { return &c.span.From }))
	flags.Func("to", "use only the part up to this `time` since boot", bound(func() *abi.Time { return &c.span.To }))
	flags.BoolVar(&c.request, "request", false, "draw the slowest request to a socket, and not a wait; with -task, of those that it read")
	flags.BoolVar(&c.salvage, "salvage", false, "use the good lines of a damaged dump")
}

func (c *converter) run(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return usagef("usage: lagom trace [flags] FILE")
	}
	if c.span != nil && c.span.From >= c.span.To {
		return usagef("-from must be earlier than -to")
	}
	input := args[0]
	files, err := c.outputs(input)
	if err != nil {
		return err
	}
	dump, err := c.read(input)
	if err != nil {
		return err
	}
	t := trace.NewTimeline(&dump.Trace)
	used := trace.Span{From: t.Start, To: t.End}
	if c.span != nil {
		used = c.span.Within(used)
	}
	notes := caveats(dump, c.span == nil || used.From < t.Whole.From)
	for _, note := range notes {
		fmt.Fprintln(os.Stderr, "lagom:", note)
	}
	view, sentences, err := c.choose(t, used)
	if err != nil {
		return err
	}
	ctx, stop := cancelOn(ctx, os.Interrupt)
	defer stop()
	var names []string
	for _, file := range files {
		write := func(f *os.File) error { return timeline.WritePerfetto(f, t, used) }
		if filepath.Ext(file.String()) == ".svg" {
			write = func(f *os.File) error { return timeline.WriteSVG(f, t, view, notes) }
		}
		if err := file.Write(ctx, write); err != nil {
			return err
		}
		names = append(names, file.String())
	}
	_, err = fmt.Fprintf(beside(files...), "%s\nWrote %s: %d events in %s.\n",
		strings.Join(sentences, "\n"), strings.Join(names, " and "), len(t.EventsIn(used)), trace.Brief(used.Len()))
	return err
}

// choose returns what to draw, and what to say. That includes the slowest request, even if it is not drawn.
func (c *converter) choose(t *trace.Timeline, used trace.Span) (view timeline.View, sentences []string, err error) {
	if c.request {
		view, err = timeline.NewRequestView(t, c.task, used)
		return view, view.Caption, err
	}
	view, err = timeline.NewView(t, c.task, c.span)
	if requests := timeline.RequestsIn(t, used); len(requests) > 0 {
		return view, slices.Concat(view.Caption, timeline.Describe(t, requests), []string{"-request draws it."}), err
	}
	return view, view.Caption, err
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

// caveats returns what a dump lacks, in sentences. Lost events matter only to its beginning.
func caveats(d *trace.Dump, usesBeginning bool) (notes []string) {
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
	if lost := d.TotalLost(); lost > 0 && usesBeginning {
		notes = append(notes, fmt.Sprintf("%d older events were lost.", lost))
	}
	return notes
}

// outputs returns the files to write.
func (c *converter) outputs(input string) (files []*output.File, err error) {
	paths, err := c.outputPaths(input)
	if err != nil {
		return nil, err
	}
	if input == "-" {
		input = output.Stdin
	}
	kinds := map[string]output.Kind{".json": perfettoOutput, ".svg": timelineOutput}
	for _, path := range paths {
		file, err := output.Check(path, kinds[filepath.Ext(path)], input)
		if err != nil && c.output == "" {
			return nil, fmt.Errorf("%w (-o names the outputs)", err)
		} else if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	if len(files) == 2 {
		err = files[0].CheckApart(files[1])
	}
	return files, err
}

func (c *converter) outputPaths(input string) ([]string, error) {
	name := c.output
	switch ext := filepath.Ext(name); {
	case ext == ".json" || ext == ".svg":
		return []string{name}, nil
	case strings.HasSuffix(name, "/") || isStream(name):
		return nil, usagef("-o %s: want a name to which .json and .svg can be added, or one that ends in either", name)
	case name == "" && (input == "-" || isStream(input)):
		name = "trace"
	case name == "":
		name = strings.TrimSuffix(input, filepath.Ext(input))
	}
	return []string{name + ".json", name + ".svg"}, nil
}

// isStream reports whether path is a pipe, a device or a descriptor, beside which no file belongs.
func isStream(path string) bool {
	info, err := os.Stat(path)
	dir := filepath.Dir(path)
	return err == nil && (dir == "/dev" || dir == "/dev/fd" || !info.IsDir() && !info.Mode().IsRegular())
}
