package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/cmd/lagom/internal/profile"
)

// Profilable returns those of some rows that can be profiled. It is an error if there are none.
func Profilable(chosen []Row) ([]Row, error) {
	cannot := func(r Row) bool { return r.unit != instructions && r.setup != starting }
	if chosen = slices.DeleteFunc(slices.Clone(chosen), cannot); len(chosen) == 0 {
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
	// A log can run to gigabytes, so it is never stored.
	pipe := filepath.Join(r.Dir, "log")
	if err := unix.Mkfifo(pipe, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: pipe, Err: err}
	}
	defer os.Remove(pipe)
	tallies := make([]Tally, len(rows))
	for i, row := range rows {
		progress(i, len(rows), "profiling "+row.Name)
		var err error
		if tallies[i], err = r.profileRow(ctx, row, p, pipe); err != nil {
			return nil, fmt.Errorf("profiling %s: %w", row.Name, err)
		}
	}
	return tallies, nil
}

func (r *Rig) profileRow(ctx context.Context, row Row, p *profile.Profile, pipe string) (Tally, error) {
	// With a writer of our own, the log opens at once and ends even if QEMU never opens it.
	writer, err := os.OpenFile(pipe, os.O_RDWR, 0)
	if err != nil {
		return Tally{}, err
	}
	defer writer.Close()
	log, err := os.Open(pipe)
	if err != nil {
		return Tally{}, err
	}
	defer log.Close()

	m := r.machine(counted)
	m.Memory, m.Extra = r.machine(row.setup).Memory, append(m.Extra, p.Flags(pipe)...)
	var o outcome
	booted := make(chan error)
	go func() {
		var err error
		o, err = contender{boot: r.bootLagom, rows: []Row{row}}.perform(ctx, m, trial.Brief)
		writer.Close()
		booted <- err
	}()
	kernel, err := p.Add(row.Name, log, row.setup == starting)
	io.Copy(io.Discard, log) // what is left after an error, which would block QEMU
	err = cmp.Or(<-booted, err)
	report := o.reports[row.trials[0]]
	return Tally{row, report.Operations, kernel, report.Value}, err
}
