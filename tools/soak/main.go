// Soak boots a kernel that checks itself hundreds of times, each on a machine that a
// seed chooses, and tortures it: see ./torture. It runs in the root of the checkout.
//
// It goes on from where it was interrupted, unless what it tests has changed.
// One for each architecture can run side by side.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/image"
)

type options struct {
	arches   []image.Arch
	boots    int
	torture  time.Duration
	batch    int
	seed     seed
	length   time.Duration
	dir      string
	patience time.Duration
}

func main() {
	o := options{arches: []image.Arch{image.AMD64, image.ARM64}}
	flag.Func("arch", "soak only this `architecture` (default both, in turn)", func(name string) error {
		arch, err := image.ParseArch(name)
		o.arches = []image.Arch{arch}
		return err
	})
	flag.IntVar(&o.boots, "boots", 400, "short boots on each architecture")
	flag.DurationVar(&o.torture, "torture", 20*time.Minute, "torture on each architecture, beside that of the short boots")
	flag.IntVar(&o.batch, "batch", 0, "stop after so many boots, short or long, on each architecture (default no limit)")
	flag.Uint64Var((*uint64)(&o.seed), "seed", 0, "replay the one boot with this seed, and save no progress")
	flag.DurationVar(&o.length, "for", burst, "how long the boot of -seed is tortured")
	// The default is well beyond the torture's own patience, whose report says more.
	flag.DurationVar(&o.patience, "patience", 2*time.Minute, "a boot has hung after this, plus ten times the length of its torture")
	flag.StringVar(&o.dir, "dir", "build", "the `folder` for progress, and the logs of failures")
	flag.Parse()
	if flag.NArg() > 0 || o.boots < 0 || o.torture < 0 || o.batch < 0 || o.patience < 0 || o.length <= 0 {
		fmt.Fprintln(os.Stderr, "soak takes only flags; no amount may be negative, nor -for 0")
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	for _, arch := range o.arches {
		if err := o.soak(ctx, arch); err != nil {
			if ctx.Err() != nil {
				err = errors.New("interrupted; the same command goes on from here")
			}
			fmt.Fprintf(os.Stderr, "soak: %s: %v\n", arch, err)
			os.Exit(1)
		}
	}
}

func (o *options) soak(ctx context.Context, arch image.Arch) error {
	s, err := buildSubject(ctx, arch, o.dir, o.patience)
	if err != nil {
		return err
	}
	if o.seed != 0 {
		done, err := s.try(ctx, trial{o.seed, o.length})
		if err == nil {
			fmt.Printf("%s: %v\n", arch, done)
		}
		return err
	}
	p, err := loadProgress(o.dir, arch, s.digest)
	if err != nil {
		return err
	}
	for n := 0; ; n++ {
		t, more := p.next(o.boots, o.torture)
		if !more || n == o.batch && n > 0 {
			fmt.Printf("%s: no failure in %d of %d boots and %v of %v of torture\n%s: %v\n", arch, p.Boots, o.boots, p.Tortured, o.torture, arch, p.Done)
			return nil
		}
		done, err := s.try(ctx, t)
		if err != nil {
			return err
		}
		if err := p.record(t, done); err != nil {
			return err
		}
	}
}
