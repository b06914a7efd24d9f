package measure

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/sys"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var samplesFlag = interp.Flag{Name: "-n", Value: "SAMPLES", Help: "wake-ups in each row (default 500)"}

// settleTime lets the console send what was just printed, so that its
// interrupts do not fall into a measurement.
const settleTime = 20 * time.Millisecond

// Probe returns the command sched probe.
func Probe() *interp.Command {
	return &interp.Command{
		Name:    "sched probe",
		Flags:   []interp.Flag{samplesFlag, interp.JSONFlag},
		Summary: "time wake-ups beside tasks that never sleep",
		Detail: `Time how soon a task runs when another CPU wakes it, while 0, 1, 2 and 4 tasks
that never sleep share its own. LAG is the median that it woke with, and SHARES
is each spinner's part of their time, per mille. It needs 2 CPUs. A row whose
wake-ups are slow, as under sched policy rr, stops at fewer samples.`,
		Run: probe,
	}
}

func probe(c *interp.Call) error {
	samples, err := parse.Int[uint32]("samples", c.Value(samplesFlag, "500"), 1, abi.MaxProbeSamples)
	if err != nil {
		return err
	}
	system, err := sys.ReadSystem(c.Kernel)
	if err != nil {
		return err
	}
	report := interp.NewTable(c, probeColumns(system))
	warned := false
	for i, spinners := range []uint32{0, 1, 2, 4} {
		if err := interp.Pause(c.Context, settleTime); err != nil {
			return err
		}
		p := &abi.Probe{Spinners: spinners, Samples: samples}
		if err := c.RunExclusive(func() error { return c.Kernel.Probe(p) }); err != nil {
			return explainProbe(err)
		}
		if p.Others > 0 && !warned {
			warned = true
			c.Warn(fmt.Sprintf("CPU %d has %s ready, which will show in the figures", p.CPU, format.Plural(int(p.Others), "other task")))
		}
		if i == 0 {
			c.Note(fmt.Sprintf("From wake-up to running on CPU %d, under %s:", p.CPU, describeFairPolicy(system)))
		}
		if err := report.Print(p); err != nil {
			return err
		}
	}
	return nil
}

func describeFairPolicy(system abi.System) string {
	if system.RoundRobin {
		return fmt.Sprintf("round robin with turns of %v", abi.BaselineQuantum)
	}
	return "EEVDF with the sleep rule " + format.SleepRules[system.SleepRule]
}

func explainProbe(err error) error {
	switch err {
	case syscall.ENODEV:
		return errors.New("it needs 2 CPUs, one to wake a task on the other; boot with -cpus 2")
	case syscall.EAGAIN:
		return sys.ErrNoRoom
	case syscall.ETIMEDOUT:
		return errors.New("a woken task did not run for seconds; ps shows what holds its CPU")
	}
	return err
}

func probeColumns(system abi.System) []table.Column[*abi.Probe] {
	const width = len("-1.23ms")
	return []table.Column[*abi.Probe]{
		{Key: "spinners", Heading: "SPINNERS", Cell: func(p *abi.Probe) table.Cell { return table.Int(p.Spinners) }},
		{Key: "samples", Heading: "SAMPLES", Cell: func(p *abi.Probe) table.Cell { return table.Int(p.Samples) }},
		{Key: "p50_us", Heading: "P50", Width: width, Cell: func(p *abi.Probe) table.Cell { return table.Micros(p.P50) }},
		{Key: "p99_us", Heading: "P99", Width: width, Cell: func(p *abi.Probe) table.Cell { return table.Micros(p.P99) }},
		{Key: "max_us", Heading: "MAX", Width: width, Cell: func(p *abi.Probe) table.Cell { return table.Micros(p.Max) }},
		{Key: "lag_us", Heading: "LAG", Width: width, Cell: func(p *abi.Probe) table.Cell { return table.Micros(p.Lag).OrDash() }},
		{Key: "shares", Heading: "SHARES (per mille)", Left: true, Cell: shares},
		{Key: "policy", Cell: func(*abi.Probe) table.Cell { return table.String(format.FairPolicy(system.RoundRobin)) }},
	}
}

func shares(p *abi.Probe) table.Cell {
	var total time.Duration
	for _, ran := range p.Ran[:p.Spinners] {
		total += ran
	}
	var cells []table.Cell
	for _, ran := range p.Ran[:p.Spinners] {
		cells = append(cells, table.Ratio(ran, total, 1000))
	}
	return table.List(cells).OrDash()
}
