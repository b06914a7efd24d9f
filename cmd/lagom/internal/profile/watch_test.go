package profile

import (
	"fmt"
	"strings"
	"testing"
)

// watch gives a Watch the log of a story. Each step is a block, "CPU FUNCTION: INSTRUCTION, ...",
// or "fault", which cuts the block before it down to one instruction.
func watch(story string) (Stretch, error) {
	const size = 0x1000
	starts := map[string]address{}
	var functions []function
	for i, name := range []string{"vectors", "syscallEntry", "kernel.(*Task).EnterUser", "kernel.PowerOff", "arch.a", "kernel.f", "kernel.g"} {
		start := address(1+i) * size
		starts[name[strings.LastIndex(name, ".")+1:]] = start
		functions = append(functions, function{span{start, start + size}, name})
	}
	w, err := newWatch(span{}, functions)
	if err != nil {
		return Stretch{}, err
	}
	var log strings.Builder
	var start address
	for i, step := range strings.Split(story, "; ") {
		if step == "fault" {
			log.WriteString(x86Trap("0e", fmt.Sprintf("%x", start+1)))
			continue
		}
		where, code, _ := strings.Cut(step, ": ")
		id, name, _ := strings.Cut(where, " ")
		start = starts[name]
		log.WriteString("IN: \n")
		for j, instruction := range strings.Split(code, ", ") {
			fmt.Fprintf(&log, "%#x:  90  %s\n", start+address(j), instruction)
		}
		fmt.Fprintf(&log, "Trace %s: %#x [0/%x/0/0]\n", id, 1+i, start)
	}
	return w.Longest(strings.NewReader(log.String()))
}

func booted(story string) string { return "0 EnterUser: nop; " + story + "; 0 PowerOff: nop" }

func TestLongestStretchIsFound(t *testing.T) {
	for _, test := range []struct {
		name, story string
		want        int
	}{
		{"from CLI to STI", booted("0 f: nop, cli, nop; 0 g: nop, sti, nop"), 3},
		{"from DAIFSet to DAIFClr", booted("0 f: msr  daifset, nop; 0 g: msr  ttbr0_el1, msr  daifclr, nop"), 3},
		{"a second CLI changes nothing", booted("0 f: cli, nop, cli, nop, sti"), 4},
		{"the longest of three", booted("0 f: cli, sti, cli, nop, nop, sti, cli, nop, sti"), 3},
		{"a system call", booted("0 syscallEntry: nop, nop; 0 f: sysretq; 0 syscallEntry: nop, sti"), 3},
		{"an interrupt", booted("0 f: nop; 0 vectors: nop; 0 g: nop, eret; 0 f: nop, nop, nop, nop"), 3},
		{"a vector in two blocks is one trap", booted("0 vectors: nop; 0 vectors: nop; 0 g: iretq; 0 f: nop, nop"), 3},
		{"a fault returns to interrupts off", booted("0 f: cli, nop, nop; fault; 0 vectors: nop; 0 g: iretq; 0 f: nop, sti"), 4},
		{"what a fault cuts off has not run", booted("0 f: cli; 0 f: nop, sti; fault; 0 vectors: nop; 0 g: iretq; 0 f: sti"), 4},
		{"a switch leaves by another task's trap", booted("0 f: cli, nop; 0 g: nop, iretq; 0 f: nop, nop"), 3},
		{"each CPU has its own", booted("0 f: cli, nop; 10 g: cli, nop, sti; 1 g: nop, nop; 0 f: nop, sti"), 3},
		{"one that never ends", booted("1 f: cli, nop, nop"), 2},
		{"not the boot", "1 f: cli, nop; " + booted("1 f: nop, nop, sti, cli, sti"), 1},
		{"not the power-off", booted("0 f: cli, sti") + "; 0 f: cli, nop, nop, sti", 1},
		{"no power-off", "0 EnterUser: nop; 0 f: cli, sti", 0},
		{"no program", "0 f: cli, sti; 0 PowerOff: nop", 0},
	} {
		if got, err := watch(test.story); got.Instructions != test.want || (err != nil) != (test.want == 0) {
			t.Errorf("%s: got %d and %v, want %d", test.name, got.Instructions, err, test.want)
		}
	}
}

func TestStretchNamesItsFunctions(t *testing.T) {
	got, err := watch(booted("0 a: cli, nop; 0 f: nop, nop; 0 g: nop, nop; 0 g: nop, sti; 0 f: cli, nop, sti"))
	const want = "begins with kernel.f, kernel.g\n       4 in kernel.g\n       2 in kernel.f\n       1 in arch.a\n"
	if got.Where != want || err != nil {
		t.Errorf("got %q and %v, want %q", got.Where, err, want)
	}
}
