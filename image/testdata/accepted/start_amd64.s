#include "textflag.h"

#define BASE 0xffffffff80200000
#define PML4 0x100000 // three pages of free memory
#define PDPT 0x101000
#define PD   0x102000

// start is entered in 32-bit mode, and uses what encodes alike in 64-bit mode.
// It maps the first 4 MiB at zero and at BASE less 2 MiB.
TEXT ·start(SB), NOSPLIT|NOFRAME, $0
	MOVL $PML4, DI
	MOVL $(PDPT|3), 0(DI)
	MOVL $(PDPT|3), (511*8)(DI)
	MOVL $(PD|3), (PDPT-PML4)(DI)
	MOVL $(PD|3), (PDPT-PML4+510*8)(DI)
	MOVL $0x83, (PD-PML4)(DI)
	MOVL $0x200083, (PD-PML4+8)(DI)
	MOVQ DI, CR3
	MOVL $0x620, AX // PAE, OSFXSR, OSXMMEXCPT
	MOVQ AX, CR4
	MOVL $0xc0000080, CX // EFER
	MOVL $0x100, AX      // LME
	XORL DX, DX
	WRMSR
	MOVL $0x80000013, AX // PG, ET, MP, PE
	MOVQ AX, CR0

	// A descriptor table with one 64-bit code segment, and a far return to it.
	MOVL $(PD+0x1000), DI
	MOVL $0x00209a00, 12(DI)
	MOVW $15, 16(DI)
	MOVL DI, 18(DI)
	LGDT 16(DI)
	MOVL DI, SP
	BYTE $0x6a; BYTE $8                      // PUSH $8
	BYTE $0xe8; LONG $0                      // CALL the next instruction
	BYTE $0x83; BYTE $4; BYTE $0x24; BYTE $5 // ADDL $5, (SP)
	BYTE $0xcb                               // RETF

	LEAQ enter<>(SB), AX
	ADDQ $-0x80000000, AX
	JMP  AX

TEXT enter<>(SB), NOSPLIT|NOFRAME, $0
	LEAQ ·stack+65536(SB), SP
	MOVQ ·g0(SB), AX
	MOVQ AX, ·stack(SB)
	LEAQ ·stack+8(SB), AX
	MOVQ AX, DX
	SHRQ $32, DX
	MOVL $0xc0000102, CX // the GS base that SWAPGS brings in
	WRMSR
	SWAPGS
	MOVQ (TLS), R14
	CALL ·run(SB)

TEXT ·putByte(SB), NOSPLIT, $0-1
	MOVB b+0(FP), AX
	MOVW $0x3f8, DX // COM1
	OUTB
	RET

TEXT ·powerOff(SB), NOSPLIT, $0
	MOVB $6, AX     // a reset, which ends QEMU under -no-reboot
	MOVW $0xcf9, DX
	OUTB
	HLT

TEXT ·imageBase(SB), NOSPLIT, $0-8
	MOVQ $BASE, AX
	MOVQ AX, ret+0(FP)
	RET

	// Never run: the check must let these pass.
	FXSAVE64 (AX)
	BYTE $0x0f; BYTE $0x04 // no instruction
	SYSCALL
