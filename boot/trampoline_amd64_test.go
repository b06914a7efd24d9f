//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"golang.org/x/arch/x86/x86asm"
)

// Arbitrary, and with every byte different.
const (
	testPage   arch.Phys = 0x9f000
	testRoot   arch.Phys = 0x12345000
	testTarget arch.Phys = 0x6789abcd
)

func TestTrampolineCodeIsWhatItsCommentsSay(t *testing.T) {
	tr := newTrampoline(testPage, testRoot, testTarget)
	code := tr.code[:]
	for _, want := range []struct {
		text string
		bits int // of its operand, where the text does not show that
	}{
		{"mov ax, cs", 16},
		{"mov ds, ax", 16},
		{fmt.Sprintf("lgdt ptr [%#x]", unsafe.Offsetof(tr.gdtLimit)), 32},
		{fmt.Sprintf("mov eax, %#x", cr4), 32},
		{"mov cr4, eax", 16},
		{fmt.Sprintf("mov eax, dword ptr [%#x]", unsafe.Offsetof(tr.root)), 32},
		{"mov cr3, eax", 16},
		{fmt.Sprintf("mov ecx, %#x", msrEFER), 32},
		{"rdmsr", 16},
		{fmt.Sprintf("or ax, %#x", efer), 16},
		{"wrmsr", 16},
		{fmt.Sprintf("mov eax, %#x", cr0), 32},
		{"mov cr0, eax", 16},
		{fmt.Sprintf("jmp far ptr [%#x]", unsafe.Offsetof(tr.target)), 32},
	} {
		offset := len(tr.code) - len(code)
		inst, err := x86asm.Decode(code, 16)
		if err != nil {
			t.Fatalf("at %d: %v; want %s", offset, err, want.text)
		}
		if n, ok := inst.Args[1].(x86asm.Imm); ok {
			inst.Args[1] = x86asm.Imm(uint32(n)) // the decoder extends the sign
		}
		if got := x86asm.IntelSyntax(inst, 0, nil); got != want.text || inst.DataSize != want.bits {
			t.Errorf("at %d: %s, of %d bits; want %s, of %d", offset, got, inst.DataSize, want.text, want.bits)
		}
		code = code[inst.Len:]
	}
	if rest := bytes.TrimRight(code, "\x00"); len(rest) > 0 {
		t.Errorf("% x follows the jump", rest)
	}
}

// The CPU reads the fields as bytes, so padding between them would mislead it.
func TestTrampolineDataIsAsTheCPUReadsIt(t *testing.T) {
	tr := newTrampoline(testPage, testRoot, testTarget)
	memory := unsafe.Slice((*byte)(unsafe.Pointer(&tr)), unsafe.Sizeof(tr))
	le := binary.LittleEndian
	gdt := unsafe.Offsetof(tr.gdt)
	for _, test := range []struct {
		name   string
		offset uintptr
		want   []byte
	}{
		{"the first instruction", 0, tr.code[:]},
		{"the GDT's limit and base", unsafe.Offsetof(tr.gdtLimit),
			le.AppendUint32(le.AppendUint16(nil, uint16(unsafe.Sizeof(tr.gdt)-1)), uint32(testPage)+uint32(gdt))},
		{"the code segment", gdt + codeSelector, le.AppendUint64(nil, arch.SegmentCode)},
		{"the far pointer", unsafe.Offsetof(tr.target), le.AppendUint16(le.AppendUint32(nil, uint32(testTarget)), codeSelector)},
		{"the page table", unsafe.Offsetof(tr.root), le.AppendUint32(nil, uint32(testRoot))},
	} {
		if got := memory[test.offset:][:len(test.want)]; !bytes.Equal(got, test.want) {
			t.Errorf("%s, at %d: % x; want % x", test.name, test.offset, got, test.want)
		}
	}
}
