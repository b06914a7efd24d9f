package image

import "golang.org/x/arch/x86/x86asm"

// gOffset is where Go keeps the current g, from a segment's base.
const gOffset = -8

// useGS makes amd64 code find g at -8(GS). Go reloads R14 from -8(FS) after
// every call to assembly, but FS belongs to the programs, whereas SWAPGS gives
// the kernel a GS of its own for one cheap instruction.
func (g *graph) useGS() error {
	for _, f := range g.live() {
		for _, in := range g.disassemble(f) {
			prefix := &g.bytes(in.pc, f.end)[0]
			if m := g.memoryOperand(f, in.pc); *prefix == byte(x86asm.PrefixFS) && m.Base == 0 && m.Index == 0 && int32(m.Disp) == gOffset {
				*prefix = byte(x86asm.PrefixGS)
			}
			if !f.handwritten() && g.memoryOperand(f, in.pc).Segment == x86asm.FS {
				return g.unexpected(in.pc, "an unknown use of FS")
			}
		}
	}
	return nil
}

// memoryOperand returns that of the instruction at pc, or the zero Mem.
func (l *linked) memoryOperand(f *symbol, pc uint64) x86asm.Mem {
	if inst, ok := l.decodeAMD64(f, pc); ok {
		for _, arg := range inst.Args {
			if m, ok := arg.(x86asm.Mem); ok {
				return m
			}
		}
	}
	return x86asm.Mem{}
}
