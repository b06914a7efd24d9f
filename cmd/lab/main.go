//go:build linux

// Lab runs experiments that show what each of the scheduler's settings does, and
// prints the figure that Lagom promises beside the one measured. The same binary
// runs on Linux, where it skips what only Lagom has.
//
// Usage:
//
//	lab [-json] [-icount] all | NAME...
//
// Alone, it lists the experiments. The status is 1 if a figure is off, 2 for a
// bad command line, and 130 after an interrupt.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"
)

// An experiment reports its rows to the lab. If it returns an error that is a
// reason to skip, the rest of it is skipped.
type experiment struct {
	name, shows string
	run         func(*lab) error
}

var experiments = []experiment{
	{"nice", "the share of nice 5, nice 19, BATCH and IDLE against nice 0", (*lab).nice},
	{"spread", "nice does nothing while each thread can have a CPU", (*lab).spread},
	{"turns", "three spinners take equal turns", (*lab).turns},
	{"reserve", "what a real-time spinner leaves for a fair one", (*lab).reserve},
	{"equals", "FIFO keeps the CPU from its equal, and RR takes turns", (*lab).equals},
	{"service", "how a service responds beside spinners of each fair kind", (*lab).service},
	{"http", "an HTTP service's responses beside a batch job, and a flood at that", (*lab).http},
	{"runaway", "a service lives through a FIFO spinner, which can be stopped", (*lab).runaway},
	{"deadline", "DEADLINE gets its budget on time, and is not overbooked", (*lab).deadline},
	{"inversion", "the wait for a lock, with and without priority inheritance", (*lab).inversion},
	{"groups", "groups share by weight, not by threads, and obey a quota", (*lab).groups},
	{"balance", "spinners spread over two CPUs when they are set free", (*lab).balance},
	{"yield", "what a yield costs when there is nobody to yield to", (*lab).yield},
	{"wakeup", "a wake-up beside spinners, under round robin and EEVDF", (*lab).wakeup},
}

// The exit statuses.
const (
	success     = 0
	failure     = 1
	misuse      = 2
	interrupted = 130
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), endingSignals...)
	status := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	o, err := parse(args)
	if err != nil {
		fmt.Fprintln(stderr, "lab:", err)
		return misuse
	}
	if o.help || len(o.chosen) == 0 {
		list(stdout)
		return success
	}
	r := &report{out: stdout, json: o.json}
	switch err := conduct(ctx, o, r, stderr); {
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "lab: interrupted")
		return interrupted
	case err != nil:
		fmt.Fprintln(stderr, "lab:", err)
		return failure
	}
	if n := r.count[unsure]; n > 0 {
		fmt.Fprintf(stderr, "lab: %d unsure, since the machine's timing varies too much\n", n)
	}
	fmt.Fprintf(stderr, "lab: %d ok, %d off, %d skipped\n", r.count[ok], r.count[off], r.count[skipped])
	if r.count[off] > 0 {
		return failure
	}
	return success
}

type options struct {
	json, icount, help bool
	chosen             []experiment
}

// parse takes flags before or after the names.
func parse(args []string) (o options, err error) {
	flags := map[string]*bool{"json": &o.json, "icount": &o.icount, "h": &o.help, "help": &o.help}
	for _, arg := range args {
		arg = strings.ToLower(arg)
		i := slices.IndexFunc(experiments, func(e experiment) bool { return e.name == arg })
		switch flag := flags[strings.TrimLeft(arg, "-")]; {
		case i >= 0:
			o.chosen = append(o.chosen, experiments[i])
		case arg == "all":
			o.chosen = append(o.chosen, experiments...)
		case !strings.HasPrefix(arg, "-"):
			return o, fmt.Errorf("there is no experiment %q: lab alone lists them", arg)
		case flag == nil:
			return o, fmt.Errorf("there is no flag %s: want -json or -icount", arg)
		default:
			*flag = true
		}
	}
	return o, nil
}

func list(w io.Writer) {
	fmt.Fprint(w, "Usage: lab [-json] [-icount] all | NAME...\n\n")
	for _, e := range experiments {
		fmt.Fprintf(w, "  %-10s %s\n", e.name, e.shows)
	}
	fmt.Fprint(w, `
  -json      print one object for each row
  -icount    no host can steal time, as under QEMU's -icount: judge every row
`)
}

// drainTime lets the console finish a line, whose interrupts would be measured.
const drainTime = 50 * time.Millisecond

func conduct(ctx context.Context, o options, r *report, progress io.Writer) error {
	rivals, err := thisKernel().rivals()
	if err != nil {
		return err
	}
	if len(rivals) > 0 {
		fmt.Fprintf(progress, "lab: task %d (%s) is busy, and will spoil the figures; ps lists all\n", rivals[0].ID, rivals[0].Name.Bytes())
	}
	l, err := newLab(ctx, r, o.icount)
	if err != nil {
		return err
	}
	fmt.Fprintf(progress, "lab: measuring CPU %d; 1 ms of work is %d iterations\n", l.measured[0], l.workOf(time.Millisecond))
	for i, e := range o.chosen {
		fmt.Fprintf(progress, "lab: [%d/%d] %s\n", i+1, len(o.chosen), e.name)
		time.Sleep(drainTime)
		err := l.skipIfUnable(e.shows, e.run(l))
		if err := errors.Join(err, r.flush(e.name)); err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
	}
	return nil
}
