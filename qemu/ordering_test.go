package qemu

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/image"
)

func TestOnlyParallelEmulationOfARM64IsMended(t *testing.T) {
	const parallel, inTurns = "tcg,thread=multi", "tcg,thread=single"
	for _, test := range []struct {
		arch       image.Arch
		accel      Accel
		cpus       int
		extra      string
		swaps      bool
		flag, uses string
	}{
		{image.ARM64, TCG, 2, "", true, parallel, "neoverse-n1"},
		{image.ARM64, TCG, 1, "-smp 4", true, parallel, "neoverse-n1"},
		{image.ARM64, TCG, 2, "-cpu max,sve=off", true, parallel, "max,sve=off"},
		{image.ARM64, TCG, 2, "-cpu cortex-a53 --cpu cortex-a76", true, parallel, "cortex-a76"},
		{image.ARM64, TCG, 2, "-cpu max -cpu cortex-a53", false, inTurns, "cortex-a53"},
		{image.ARM64, TCG, 2, "-cpu unheard-of", false, inTurns, "unheard-of"},
		{image.ARM64, TCG, 1, "", false, parallel, "cortex-a72"},
		{image.ARM64, TCG, 2, "-icount 0", false, inTurns, "cortex-a72"},
		{image.ARM64, KVM, 2, "", false, "kvm", "host"},
		{image.ARM64, HVF, 2, "", false, "hvf", "host"},
		{image.AMD64, TCG, 2, "-cpu qemu64", false, parallel, "qemu64"},
	} {
		m := Machine{Arch: test.arch, Accel: test.accel, CPUs: test.cpus, Extra: strings.Fields(test.extra)}
		command := m.Command()
		model, _ := Machine{Extra: command}.extra("cpu")
		if flag := command[slices.Index(command, "-accel")+1]; m.NeedsSwaps() != test.swaps || flag != test.flag || model != test.uses {
			t.Errorf("%+v: swaps are %t, with -accel %s and -cpu %s", test, m.NeedsSwaps(), flag, model)
		}
	}
	if got := (Machine{Arch: image.ARM64, Accel: Auto, CPUs: 2}).NeedsSwaps(); got != (runtime.GOARCH != "arm64") {
		t.Errorf("before the accelerator is chosen on %s, swaps are %t", runtime.GOARCH, got)
	}
}
