// Mutants plants faults in a copy of Lagom's source code, one at a time, and
// shows the test that catches each. Package fault has the catalogue.
//
//	go run ./tools/mutants [NAME...]
//
// It runs in the root of a checkout, which it leaves alone. Each test must first
// pass without a fault. The status is 1 if a mutant survives, or cannot be tried.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/fault"
)

// A mutant is a fault of the catalogue, with the Go test that must catch it.
type mutant struct {
	fault.Fault
	test fault.Test
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "mutants:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if _, err := os.Stat("tools/mutants/main.go"); err != nil {
		return errors.New("this is not the root of a checkout of Lagom")
	}
	dir, err := os.MkdirTemp("", "lagom-mutants-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s := sandbox{dir}
	if err := s.fill("."); err != nil {
		return err
	}
	return s.tryAll(ctx, chosen, os.Stdout)
}

// choose returns the mutants with the given names, or all if none is given.
func choose(names []string) (chosen []mutant, err error) {
	var mutants []mutant
	for f, test := range fault.CaughtBy[fault.Test]() {
		mutants = append(mutants, mutant{f, test})
	}
	if len(names) == 0 {
		return mutants, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(mutants, func(m mutant) bool { return m.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("no mutant is named %q; internal/fault has the names", name)
		}
		chosen = append(chosen, mutants[i])
	}
	return chosen, nil
}

// tryAll prints a row for each mutant, and fails unless all are caught.
func (s sandbox) tryAll(ctx context.Context, chosen []mutant, table io.Writer) error {
	begun := time.Now()
	fmt.Fprintln(table, "Running the tests without a fault.")
	unfit := map[fault.Test]error{}
	for _, m := range chosen {
		if _, known := unfit[m.test]; !known {
			unfit[m.test] = s.passes(ctx, m.test)
		}
	}

	const row = "%-28s %6s  %s\n"
	fmt.Fprintf(table, row, "MUTANT", "TIME", "CAUGHT BY")
	var missed []string
	for _, m := range chosen {
		start := time.Now()
		report, err := "", unfit[m.test]
		if err == nil {
			report, err = s.try(ctx, m)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			report, missed = err.Error(), append(missed, m.Name)
		}
		fmt.Fprintf(table, row, m.Name, fmt.Sprintf("%.1fs", time.Since(start).Seconds()), report)
	}
	fmt.Fprintf(table, "%d of %d caught, in %v.\n", len(chosen)-len(missed), len(chosen), time.Since(begun).Round(time.Second))
	if missed != nil {
		return fmt.Errorf("not caught: %v", missed)
	}
	return nil
}

// passes makes sure that a failure of t will be the mutant's doing.
func (s sandbox) passes(ctx context.Context, t fault.Test) error {
	failure, err := s.run(ctx, t)
	switch {
	case err != nil:
		return fmt.Errorf("ERROR without the fault: %w", err)
	case failure != "":
		return fmt.Errorf("ERROR: %v fails without the fault: %s", t, failure)
	}
	return nil
}

// try plants m, and returns how its test caught it.
func (s sandbox) try(ctx context.Context, m mutant) (report string, err error) {
	undo, err := fault.PlantInCopy(s.source("."), m.Fault)
	if err != nil {
		return "", fmt.Errorf("ERROR: %w", err)
	}
	failure, err := s.run(ctx, m.test)
	switch err := errors.Join(err, undo()); {
	case err != nil:
		return "", fmt.Errorf("ERROR: %w", err)
	case failure == "":
		return "", fmt.Errorf("SURVIVED %v", m.test)
	}
	return fmt.Sprintf("%v: %.70s", m.test, failure), nil
}
