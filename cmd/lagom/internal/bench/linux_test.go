package bench

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/qemu"
)

func TestBothKernelsGetTheSameBinary(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	source := image.Source{Dir: "../../../.."}
	guest, err := source.Program(t.Context(), image.ARM64, "./cmd/bench")
	check(err)
	kernel, err := source.Kernel(t.Context(), image.ARM64)
	check(err)
	swapped := image.SwapStoreReleases(guest)
	if bytes.Equal(swapped, guest) {
		t.Fatal("the guest has no store-release")
	}

	r := Rig{Machine: qemu.Machine{Arch: image.ARM64, Accel: qemu.TCG}, Kernel: kernel, Guest: guest, Linux: "Image", Dir: t.TempDir()}
	const exitsAtOnce = "#!/bin/sh\nprintf '\\376h\\376x\\000'\n"
	check(os.WriteFile(filepath.Join(r.Dir, "qemu-system-aarch64"), []byte(exitsAtOnce), 0o755))
	t.Setenv("PATH", r.Dir)
	for s, want := range map[setup][]byte{timed: swapped, counted: guest} {
		_, err := r.bootLagom(t.Context(), r.machine(s), nil, nil)
		check(err)
		_, err = r.bootLinux(t.Context(), r.machine(s), nil, nil)
		check(err)
		for _, name := range []string{"lagom.img", "initramfs"} {
			if packed, err := os.ReadFile(filepath.Join(r.Dir, name)); !bytes.Contains(packed, want) {
				t.Errorf("%v: %s holds another binary: %v", s, name, err)
			}
		}
	}
}
