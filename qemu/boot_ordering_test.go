//go:build boot

package qemu_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/lagom-os/lagom/image"
)

const ordering = "./testdata/ordering"

// wantOrdered checks each report of the program ordering, whose stores on arm64 are of the given kind.
func wantOrdered(o outcome, arch image.Arch, store string, reports int) {
	o.t.Helper()
	type report struct {
		Rounds, Reordered      int
		Store                  string
		DataIsWhole, NilPanics bool
	}
	all := rows[report](o.t, o.succeeds().stdout, "Rounds")
	if len(all) != reports {
		o.t.Errorf("there are %d reports, want %d", len(all), reports)
	}
	for _, r := range all {
		if r.Rounds == 0 || r.Reordered > 0 || !r.NilPanics || arch == image.ARM64 && (r.Store != store || !r.DataIsWhole) {
			o.t.Errorf("got %+v, want no load to pass a store, and on arm64 stores by %s", r, store)
		}
	}
}

func TestBootAtomicLoadNeverPassesAStore(t *testing.T) {
	eachArch(t, func(t *testing.T, arch image.Arch) {
		wantOrdered(boot(t, arch, ordering, "1s"), arch, "swap", 1)
	})
}

func TestBootStoresAreSwapsWhereverTheEmulatorNeedsThem(t *testing.T) {
	const arch = image.ARM64
	dir := t.TempDir()
	stripped := filepath.Join(dir, "stripped")
	finish(t, commandIn(t, ".", image.Target(arch), "go", "build", "-ldflags=-s -w", "-o", stripped, ordering)).succeeds()

	t.Run("under the shell", func(t *testing.T) {
		o := script(t, arch, "ordering 1ms; stripped 1ms; "+stripped+" 1ms", "-add", ordering, "-add", stripped, "-add", dir)
		wantOrdered(o, arch, "swap", 3)
	})
	for _, test := range []struct{ name, flag, length, store string }{
		{"another CPU with the swap", "-qemu=-cpu cortex-a76", "1ms", "swap"},
		{"a CPU without it", "-qemu=-cpu cortex-a53", "300ms", "release"},
		{"one CPU", "-cpus=1", "1ms", "release"},
	} {
		t.Run(test.name, func(t *testing.T) { wantOrdered(boot(t, arch, test.flag, stripped, test.length), arch, test.store, 1) })
	}
	t.Run("not in an image for a real machine", func(t *testing.T) {
		program, err := os.ReadFile(stripped)
		check(t, err)
		made, err := os.ReadFile(makeImage(t, arch, "-format", "linux", stripped))
		check(t, err)
		if !bytes.Contains(made, program) {
			t.Error("the image does not hold the program as it was")
		}
	})
	t.Run("the shell and lab", func(t *testing.T) {
		t.Setenv("TMPDIR", t.TempDir())
		boot(t, arch, "-n").succeeds()
		kept, err := filepath.Glob(filepath.Join(os.TempDir(), "*.img"))
		if err != nil || len(kept) != 1 {
			t.Fatalf("-n kept %q: %v", kept, err)
		}
		packed, err := os.ReadFile(kept[0])
		check(t, err)
		for _, pkg := range []string{"./shell", "./cmd/lab"} {
			program, err := checkout.Program(t.Context(), arch, pkg)
			check(t, err)
			// The first page has the build's id, which depends on where the source lies.
			const page, sample = 4096, 256 << 10
			if swapped := image.SwapStoreReleases(program); !bytes.Contains(packed, swapped[page:sample]) || bytes.Contains(packed, program[page:sample]) {
				t.Errorf("the image does not hold %s with swaps", pkg)
			}
		}
	})
}
