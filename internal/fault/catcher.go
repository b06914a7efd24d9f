package fault

import "path"

// A Catcher is a test that must fail with a fault planted: a Test, an Explorer,
// a Soak or a SelfTest.
type Catcher interface{ catcher() }

func (Test) catcher()     {}
func (Explorer) catcher() {}
func (Soak) catcher()     {}
func (SelfTest) catcher() {}

// An Explorer is a scenario of rq/internal/explore, in which some schedule must fail.
type Explorer struct {
	Scenario    string
	DelayStores bool   // the fault shows only if a load can pass a store
	Symptom     string // a part of the failure's text
}

// The values of Explorer.DelayStores.
const storesInOrder, storesDelayed = false, true

// A Soak is a short run of tools/soak, which must fail.
type Soak struct {
	Report string // a regular expression for what it says
}

// A SelfTest is one of the boot's. A fault that it catches is called a control,
// and the fault's name is a build tag.
type SelfTest struct {
	Name   string
	Report string // a regular expression for what it says
}

// A Test is one that make test runs, on the host or on Lagom. A fault that it
// catches is called a mutant.
type Test struct {
	Dir, Name string
	Arguments string // more for the test binary

	Arch    string // of the machine that it needs; empty for none
	Machine string // more flags for QEMU
	CPUs    int    // 0 for lagom's default
}

// BootTests is the Dir of the tests that run on the host and start a machine themselves.
const BootTests = "qemu"

const amd64, arm64 = "amd64", "arm64"

func (t Test) String() string {
	if t.Arch == "" {
		return path.Base(t.Dir) + "." + t.Name
	}
	return path.Base(t.Dir) + "." + t.Name + " on " + t.Arch
}

func (t Test) with(machine string) Test {
	t.Machine = machine
	return t
}

func host(dir, name string) Test { return Test{Dir: dir, Name: name} }

// everySchedule is the explorer's ordinary test, of one scenario.
func everySchedule(scenario string) Test {
	return Test{Dir: "rq/internal/explore", Name: "TestEveryScheduleIsSafe", Arguments: "-scenarios=^" + scenario + "$"}
}

// guest is a test of one of the programs that the boot tests run.
func guest(arch, program, name string) Test {
	return Test{Dir: "qemu/testdata/programs/" + program, Name: name, Arch: arch}
}

func steady(arch, name string) Test {
	return guest(arch, "steady", name).with("-icount shift=4,sleep=off")
}

func cooperation(arch, name string) Test {
	t := guest(arch, "cooperation", name).with("-icount shift=3,sleep=off")
	t.CPUs = 1
	return t
}

// boot is one architecture's part of a boot test.
func boot(arch, name string) Test {
	return Test{Dir: BootTests, Name: name, Arch: arch, Arguments: "-test.run=^" + name + "$/" + arch}
}
