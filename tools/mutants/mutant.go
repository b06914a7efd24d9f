package main

import (
	"fmt"
	"path"
	"strings"

	"github.com/lagom-os/lagom/image"
)

// A mutant is a fault: one piece of a file replaced by another.
type mutant struct {
	name, file   string
	right, wrong string
	test         test // that must catch it
}

// apply returns the text of m's file with the fault in it.
func (m mutant) apply(text string) (string, error) {
	if n := strings.Count(text, m.right); n != 1 {
		return "", fmt.Errorf("%s holds %q %d times, want once", m.file, m.right, n)
	}
	return strings.Replace(text, m.right, m.wrong, 1), nil
}

// A test is one that make test runs, on the host or on Lagom.
type test struct {
	dir, name string
	arguments string // more for the test binary

	arch    image.Arch // of the machine that it needs; empty for none
	machine string     // more flags for QEMU
	cpus    int        // 0 for lagom's default
}

func (t test) String() string {
	if t.arch == "" {
		return path.Base(t.dir) + "." + t.name
	}
	return path.Base(t.dir) + "." + t.name + " on " + string(t.arch)
}

func host(dir, name string) test { return test{dir: dir, name: name} }

// explorer tries every schedule of one scenario.
func explorer(scenario string) test {
	return test{dir: "rq/internal/explore", name: "TestEveryScheduleIsSafe", arguments: "-scenarios=^" + scenario + "$"}
}

// guest is a test of one of the programs that the boot tests run.
func guest(arch image.Arch, program, name string) test {
	return test{dir: "qemu/testdata/programs/" + program, name: name, arch: arch}
}

func steady(arch image.Arch, name string) test {
	return guest(arch, "steady", name).with("-icount shift=4,sleep=off")
}

func cooperation(arch image.Arch, name string) test {
	t := guest(arch, "cooperation", name).with("-icount shift=3,sleep=off")
	t.cpus = 1
	return t
}

// boot is one architecture's part of a boot test.
func boot(arch image.Arch, name string) test {
	return test{dir: bootTests, name: name, arch: arch, arguments: "-test.run=^" + name + "$/" + string(arch)}
}

const bootTests = "qemu"

func (t test) with(machine string) test {
	t.machine = machine
	return t
}
