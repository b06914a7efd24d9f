package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/qemu"
	"github.com/lagom-os/lagom/qemu/job"
)

// Progress hears that a step is beginning, and how many are done.
type Progress func(done, total int, step string)

// A contender is a kernel to measure.
type contender struct {
	name    string
	boot    func(context.Context, qemu.Machine, []string, func(started time.Time)) (*transcript, error)
	rows    []Row
	figures *Figures
	load    rate // for the setup loaded
}

// A step is one boot.
type step struct {
	contender // with only the rows of the setup
	setup     setup
	run       int
}

// plan interleaves the kernels, so that a change in the host's load meets both.
// They take turns to go first. The watched rows are slow, and come last.
func plan(contenders []contender, runs int) (steps []step) {
	for run := range runs {
		for _, s := range []setup{starting, timed, counted, countedSlow, plainFast, plainMedium, plainSlow, looped, loopedLoad, serving, loaded, servingCounted, stressed} {
			if s == stressed && run > 0 {
				continue
			}
			for i := range contenders {
				c := contenders[(i+run)%len(contenders)]
				c.rows = slices.DeleteFunc(slices.Clone(c.rows), func(r Row) bool { return r.setup != s })
				if len(c.rows) > 0 {
					steps = append(steps, step{c, s, run + 1})
				}
			}
		}
	}
	for _, c := range contenders {
		for _, row := range c.rows {
			c.rows = []Row{row}
			if row.setup == watched {
				steps = append(steps, step{c, watched, 1})
			}
		}
	}
	return steps
}

// Measure measures rows a number of times. With an error, it returns what it had by then.
func (r *Rig) Measure(ctx context.Context, rows []Row, runs int, progress Progress) (*Results, error) {
	results := &Results{Version: version, Arch: r.Machine.Arch, Accel: r.Machine.Accel}
	contenders := []contender{{name: "Lagom", boot: r.bootLagom, rows: rows, figures: &results.Lagom}}
	if r.Linux != "" {
		shared := slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return r.lagomOnly })
		contenders = append(contenders, contender{name: "Linux", boot: r.bootLinux, rows: shared, figures: &results.Linux})
	}
	steps := plan(contenders, runs)
	for i := 0; i < len(steps); {
		s, stopped := steps[i], job.Stopped()
		var o outcome
		var err error
		if s.setup == watched {
			progress(i, len(steps), fmt.Sprintf("once, %s, %s", s.name, s.rows[0].Name))
			o, err = r.watch(ctx, s.rows[0])
		} else {
			which := fmt.Sprintf("run %d of %d", s.run, runs)
			if s.setup == stressed {
				which = "once"
			}
			progress(i, len(steps), fmt.Sprintf("%s, %s, %v", which, s.name, s.setup))
			if s.setup == loaded {
				s.load = results.peakRate() / 2
			}
			o, err = s.perform(ctx, r.machine(s.setup))
		}
		// After Ctrl-Z the times include the stop, so the boot is made again. Counts do not.
		if s.setup.isWallClock() && job.Stopped() != stopped && ctx.Err() == nil {
			continue
		}
		if err != nil {
			return results, fmt.Errorf("%s: %w", s.name, err)
		}
		s.figures.add(s.rows, o)
		i++
	}
	return results, nil
}

// perform boots m for the trials of c's rows, each once. Flags are for the guest.
func (c contender) perform(ctx context.Context, m qemu.Machine, flags ...string) (outcome, error) {
	var trials []trial.Name
	args := slices.Clone(flags)
	for _, row := range c.rows {
		for _, name := range row.trials {
			if !slices.Contains(trials, name) {
				trials, args = append(trials, name), append(args, string(name))
			}
		}
	}
	if trials[0].HasClient() {
		return c.performWithClient(ctx, m, args, trials)
	}
	t, err := c.boot(ctx, m, args, func(time.Time) {})
	if err != nil {
		return outcome{}, err
	}
	return t.outcome(trials)
}

// peakRate returns Linux's so far, or Lagom's if it is measured alone.
func (r *Results) peakRate() rate {
	if linux := r.Linux.Rows[rateRow]; len(linux) > 0 {
		return rate(linux.median())
	}
	return rate(r.Lagom.Rows[rateRow].median())
}
