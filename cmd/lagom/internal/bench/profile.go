package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/cmd/lagom/internal/profile"
	"github.com/lagom-os/lagom/qemu"
)

// Profilable returns those of some rows that can be profiled. It is an error if there are none.
func Profilable(chosen []Row) ([]Row, error) {
	cannot := func(r Row) bool {
		return r.setup != starting && (r.setup != counted && r.setup != looped && r.setup != servingCounted || r.unit != instructions || r.trials[0] == trial.QuickTimer)
	}
	chosen = slices.DeleteFunc(slices.Clone(chosen), cannot)
	if len(chosen) == 0 {
		return nil, fmt.Errorf("only these rows can be profiled: %s", names(slices.DeleteFunc(slices.Clone(rows), cannot)))
	}
	return chosen, nil
}

// A Tally is what a profile holds of one row.
type Tally struct {
	row        Row
	operations int
	kernel     int64   // instructions, in all the operations
	whole      float64 // the row's figure in the same run
}

func (t Tally) String() string {
	if t.row.setup == starting {
		return fmt.Sprintf("%s: %d instructions in the kernel", t.row.Name, t.kernel)
	}
	return fmt.Sprintf("%s: %d × %.1f instructions in the kernel, of %.1f by the clock",
		t.row.Name, t.operations, float64(t.kernel)/float64(t.operations), t.whole)
}

// Profile boots Lagom once for each row, and adds what its kernel executes to p.
func (r *Rig) Profile(ctx context.Context, rows []Row, p *profile.Profile, progress Progress) ([]Tally, error) {
	tallies := make([]Tally, len(rows))
	for i, row := range rows {
		progress(i, len(rows), "profiling "+row.Name)
		if err := p.Follow(r.guestFor([]string{string(row.trials[0])})); err != nil {
			return nil, err
		}
		m := r.machine(row.setup)
		if row.setup == starting {
			m = r.machine(counted)
			m.Memory = qemu.DefaultMemory
		}
		var kernel int64
		o, err := r.performLogged(ctx, row, m, p.Flags, func(log io.Reader) (err error) {
			kernel, err = p.Add(row.Name, log, row.setup == starting)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("profiling %s: %w", row.Name, err)
		}
		report := o.reports[row.trials[0]]
		tallies[i] = Tally{row, report.Operations, kernel, report.Value}
	}
	return tallies, nil
}

// watch finds the longest stretch with interrupts off in a row's trial.
func (r *Rig) watch(ctx context.Context, row Row) (outcome, error) {
	w, err := profile.NewWatch(r.Kernel.ELF())
	if err != nil {
		return outcome{}, err
	}
	var longest profile.Stretch
	o, err := r.performLogged(ctx, row, r.machine(watched), w.Flags, func(log io.Reader) (err error) {
		longest, err = w.Longest(log)
		return err
	})
	if err == nil {
		o.reports[row.trials[0]] = trial.Report{Value: float64(longest.Instructions), Where: longest.Where}
	}
	return o, err
}

// performLogged boots Lagom on m for one row, and reads the log that flags ask for as QEMU writes it.
func (r *Rig) performLogged(ctx context.Context, row Row, m qemu.Machine, flags func(path string) []string, read func(io.Reader) error) (outcome, error) {
	// A log can run to gigabytes, so it is never stored.
	pipe := filepath.Join(r.Dir, "log")
	if err := unix.Mkfifo(pipe, 0o600); err != nil {
		return outcome{}, &os.PathError{Op: "mkfifo", Path: pipe, Err: err}
	}
	defer os.Remove(pipe)
	// With a writer of our own, the log opens at once and ends even if QEMU never opens it.
	writer, err := os.OpenFile(pipe, os.O_RDWR, 0)
	if err != nil {
		return outcome{}, err
	}
	defer writer.Close()
	log, err := os.Open(pipe)
	if err != nil {
		return outcome{}, err
	}
	defer log.Close()
	log.Fd() // takes it from Go's poller, which would be woken for each line

	m.Extra = append(m.Extra, flags(pipe)...)
	var o outcome
	booted := make(chan error)
	go func() {
		var err error
		o, err = contender{boot: r.bootLagom, rows: []Row{row}}.perform(ctx, m, trial.Brief)
		writer.Close()
		booted <- err
	}()
	err = read(unhurried{log})
	io.Copy(io.Discard, log) // what is left after an error, which would block QEMU
	err = cmp.Or(<-booted, err)
	return o, err
}

// An unhurried reader lets a pipe fill. QEMU writes each line by itself, and to
// wake a reader for each would take it longer than all else that it does.
type unhurried struct{ pipe io.Reader }

func (u unhurried) Read(p []byte) (int, error) {
	const worthwhile = 16 << 10
	n, err := u.pipe.Read(p)
	if n < min(len(p), worthwhile) {
		time.Sleep(200 * time.Microsecond)
	}
	return n, err
}
