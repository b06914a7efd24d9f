package image

import "golang.org/x/arch/arm64/arm64asm"

// How an arm64 function opens a frame of over 240 bytes, once R20 holds the
// new stack pointer.
const (
	saveFrameRecord = 0xa93ffa9d // STP (R29, R30), -8(R20)
	moveStack       = 0x9100029f // MOVD R20, RSP
)

// swapPrologues makes arm64 functions move the stack pointer before they store
// below it. Go's order suits signals, which come on a stack of their own. An
// interrupt comes on the same stack, and would overwrite the return address.
func (g *graph) swapPrologues() error {
	for _, f := range g.live() {
		for pc := f.start; pc+arm64Size < f.end; pc += arm64Size {
			if g.word(pc) == saveFrameRecord && g.word(pc+arm64Size) == moveStack {
				copy(g.bytes(pc, f.end), encode([...]uint32{moveStack, saveFrameRecord}))
			}
		}
		if !f.handwritten() {
			if err := g.verifyPrologue(f); err != nil {
				return err
			}
		}
	}
	return nil
}

// verifyPrologue checks that f's first store of the link register, which is
// the prologue's, either moves the stack pointer or follows the move.
func (l *linked) verifyPrologue(f *symbol) error {
	for _, in := range l.disassemble(f) {
		inst, _ := arm64asm.Decode(l.bytes(in.pc, f.end))
		isStore := inst.Op == arm64asm.STR || inst.Op == arm64asm.STUR || inst.Op == arm64asm.STP
		if !isStore || inst.Args[0] != arm64asm.X30 && inst.Args[1] != arm64asm.X30 {
			continue
		}
		m, _ := inst.Args[1].(arm64asm.MemImmediate)
		pushes := m.Mode == arm64asm.AddrPreIndex && m.Base == arm64asm.RegSP(arm64asm.SP)
		if !pushes && l.word(in.pc-arm64Size) != moveStack {
			return l.unexpected(in.pc, "a prologue that stores below the stack pointer")
		}
		break
	}
	return nil
}
