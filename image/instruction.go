package image

import "fmt"

// An instruction is what the steps need to know of a machine instruction, on
// either port.
type instruction struct {
	pc      uint64
	kind    kind
	branch  uint64 // where it calls or jumps to directly, or 0
	address uint64 // the address that it forms, reads or writes, or 0
}

type kind int

const (
	ordinary kind = iota
	breakpoint
	floatingPoint // arithmetic, comparison or conversion, but not a move
	systemCall
	undecodable
)

// disassemble returns f's instructions as they are in memory at the moment.
func (l *linked) disassemble(f *symbol) []instruction {
	if l.arch == AMD64 {
		return l.disassembleAMD64(f)
	}
	return l.disassembleARM64(f)
}

// first returns f's first instruction.
func (l *linked) first(f *symbol) instruction { return l.disassemble(f)[0] }

// unexpected reports code that a step cannot patch or did not patch.
func (l *linked) unexpected(pc uint64, what string) error {
	at := l.locate(pc)
	return fmt.Errorf("%s:%d: %s has %s at %#x: package image may not know this Go release", at.File, at.Line, at.Func, what, pc)
}
