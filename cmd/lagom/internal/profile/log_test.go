package profile

import (
	"fmt"
	"strings"
	"testing"
)

// A recorder writes down a run as "FIRST+LENGTH", with a letter if it ends in a call or a return.
type recorder []string

func (r *recorder) ran(_ cpu, run run) {
	exit := ""
	if run.length == len(run.instructions) {
		exit = [...]string{"", "c", "r", "t"}[run.exit]
	}
	*r = append(*r, fmt.Sprintf("%x+%d%s", run.instructions[0], run.length, exit))
}

func (r *recorder) trapped(at address) { *r = append(*r, fmt.Sprintf("trap@%x", at)) }

// These are in the form that QEMU 7.2 writes.
const (
	x86Block = `----------------
IN: 
0x00001000:  49 bc ff ff ff ff ff ff  movabsq  $0x7fffffffffffffff, %r12
0x00001008:  ff 7f
0x0000100a:  89 18                    movl     %ebx, (%rax)
0x0000100c:  e8 43 a1 ff ff           callq    0x2000

` + x86Again
	x86Again = "Trace 0: 0x7fc990187940 [0000000000000000/0000000000001000/0040c290/ff020200] \n"

	armBlock = `----------------
IN: 
0x00001000:  f94007e0  ldr      x0, [sp, #8]
0x00001004:  b9000001  str      w1, [x0]
0x00001008:  d69f03e0  eret     

Trace 0: 0x7f2ef0058ac0 [0000000000004000/0000000000001000/00000021/ff020200] 
`
)

func x86Trap(vector, pc string) string {
	return "     7: v=" + vector + " e=0000 i=0 cpl=0 IP=0008:" + pc + " pc=" + pc + " SP=0010:ffffffff804b9b18\nRAX=ffffffff80445660 RBX=0000000000000003\n"
}

func armTrap(kind, pc string) string {
	return "Taking exception " + kind + " on CPU 0\n...from EL1 to EL1\n...with ESR 0x0/0x3810000\n...with ELR 0x" + pc + "\n...to EL1 PC 0x9000 PSTATE 0x3c5\n"
}

func TestLogShowsWhatRan(t *testing.T) {
	for _, test := range []struct{ name, log, want string }{
		{"a long instruction is one", x86Block, "1000+3c"},
		{"a block runs again unlisted", x86Block + x86Again, "1000+3c 1000+3c"},
		{"arm64", armBlock, "1000+3t"},
		{"a block is stopped before it begins", x86Block + "Stopped execution of TB chain before 0x7fc990187940 [0000000000001000] \n" + x86Again, "1000+3c"},
		{"a program's block is stopped", x86Block + "Stopped execution of TB chain before 0x7fc990000000 [0000000000400000] \n", "1000+3c"},
		{"a block is rewound to a device access", x86Block + "cpu_io_recompile: rewound execution of TB to 000000000000100a\n", "1000+1"},
		{"a program's block is rewound", x86Block + "cpu_io_recompile: rewound execution of TB to 0000000000400000\n", "1000+3c"},
		{"a page fault cuts a block short", x86Block + x86Trap("0e", "100a"), "1000+1 trap@100a"},
		{"an interrupt at a loop's head does not", x86Block + x86Trap("20", "1000"), "1000+3c trap@1000"},
		{"a data abort cuts a block short", armBlock + armTrap("4 [Data Abort]", "1004"), "1000+1 trap@1004"},
		{"an IRQ does not", armBlock + armTrap("5 [IRQ]", "1004"), "1000+3t trap@1004"},
		{"two blocks have one address", x86Block + "IN: \n0x00001000:  c3                       retq\n" + strings.Replace(x86Again, "940", "a00", 1) + x86Again,
			"1000+3c 1000+1r 1000+3c"},
	} {
		var got recorder
		if err := readLog(strings.NewReader(test.log), &got); err != nil || strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q and %v, want %q", test.name, got, err, test.want)
		}
	}
}

func TestLogThatCannotBeCountedIsRefused(t *testing.T) {
	for _, test := range []struct{ log, want string }{
		{x86Again, "has not been listed"},
		{x86Block + strings.Replace(x86Again, "1000/", "3000/", 1), "has not been listed"},
		{"IN: \nOBJD-T: 49bcffff\n", "without a disassembler"},
		{"\nTrace 0: garbled\n", "line 2"},
	} {
		if err := readLog(strings.NewReader(test.log), new(recorder)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q: got %v, want %q", test.log, err, test.want)
		}
	}
}
