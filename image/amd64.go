package image

import (
	"bytes"
	"encoding/binary"
	"regexp"

	"golang.org/x/arch/x86/x86asm"
)

const (
	amd64Breakpoint = 0xcc // INT3
	amd64JumpSize   = 5    // the least that can reach another function
)

var vzeroupper = []byte{0xc5, 0xf8, 0x77}

// amd64Jump encodes JMP.
func amd64Jump(from, to uint64) []byte {
	return binary.LittleEndian.AppendUint32([]byte{0xe9}, uint32(to-from-amd64JumpSize))
}

// decodeAMD64 decodes the instruction of f at pc.
func (l *linked) decodeAMD64(f *symbol, pc uint64) (inst x86asm.Inst, ok bool) {
	code := l.bytes(pc, l.end())
	if bytes.HasPrefix(code, vzeroupper) {
		code = vzeroupper // or x86asm takes what follows for an operand
	}
	inst, err := x86asm.Decode(code, 64)
	return inst, err == nil && inst.Op != 0 && pc+uint64(inst.Len) <= f.end
}

// disassembleAMD64 cannot tell where the instructions of handwritten code
// begin, so there it tries every byte: that finds all real references and
// hardly any others.
func (l *linked) disassembleAMD64(f *symbol) []instruction {
	var code []instruction
	for pc := f.start; pc < f.end; {
		inst, ok := l.decodeAMD64(f, pc)
		if !ok {
			code = append(code, instruction{pc: pc, kind: undecodable})
			pc++
			continue
		}
		in, next := instruction{pc: pc, kind: amd64Kind(inst)}, pc+uint64(inst.Len)
		for _, arg := range inst.Args {
			switch arg := arg.(type) {
			case x86asm.Rel:
				if inst.Len >= amd64JumpSize {
					in.branch = next + uint64(arg)
				}
			case x86asm.Mem:
				if arg.Base == x86asm.RIP {
					in.address = next + uint64(int32(arg.Disp))
				}
			}
		}
		code = append(code, in)
		if f.handwritten() {
			next = pc + 1
		}
		pc = next
	}
	return code
}

func amd64Kind(inst x86asm.Inst) kind {
	switch {
	case inst.Op == x86asm.INT && inst.Args[0] == x86asm.Imm(3):
		return breakpoint
	case inst.Op == x86asm.SYSCALL:
		return systemCall
	case amd64Float.MatchString(inst.Op.String()):
		return floatingPoint
	}
	return ordinary
}

var amd64Float = regexp.MustCompile(`^V?(CVT.*|(ADD|SUB|MUL|DIV|SQRT|MIN|MAX|ROUND|U?COMI|FN?M(ADD|SUB)\d+)[SP][SD])$`)
