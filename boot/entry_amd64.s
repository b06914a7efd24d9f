//go:build linux

#include "go_asm.h"
#include "textflag.h"

// What the entry code's tables add to a physical address to reach the image.
#define HIGH (const_imageBase-const_loadAddress)

// ADDRESS loads a symbol's physical address in 32-bit mode, where the operand
// of an LEA that was assembled relative to the next instruction is taken as
// absolute. So the result lacks that instruction's address, and CALL supplies it.
#define ADDRESS(symbol, to) \
	LEAL symbol(SB), to;                                     \
	BYTE $0xe8; LONG $0; /* CALL the next instruction */     \
	ADDL (SP), to;                                           \
	SUBL $5, to;                                             \
	ADDL $4, SP

// A PVH loader enters here in 32-bit mode with paging off, and the address of
// its start information in BX. Go's assembler knows only 64-bit mode, so this
// uses just the instructions that encode alike in both.
TEXT ·start(SB), NOSPLIT|NOFRAME, $0
	MOVL $(const_loadAddress+const_pageSize), SP // the end of the header's page

	// The root is at DI, with the next two levels after it.
	ADDRESS(·bootTables, DI)
	ADDL $(const_pageSize-1), DI
	ANDL $-const_pageSize, DI
	LEAL (const_pageSize+const_tableEntry)(DI), AX
	MOVL AX, (DI)
	MOVL AX, (511*8)(DI)
	ADDL $const_pageSize, AX
	MOVL AX, const_pageSize(DI)
	MOVL AX, (const_pageSize+510*8)(DI)
	LEAL (2*const_pageSize)(DI), SI
	MOVL $const_blockEntry, AX
block:
	MOVL AX, (SI)
	ADDL $8, SI
	ADDL $(2<<20), AX
	CMPL AX, $(1<<30)
	JCS  block

	MOVL $const_cr4, AX
	MOVQ AX, CR4
	MOVQ DI, CR3
	MOVL $const_msrEFER, CX
	RDMSR
	ORL  $const_efer, AX
	WRMSR
	MOVL $const_cr0, AX
	MOVQ AX, CR0

	// On the stack: a far pointer, a pointer to a GDT, and the GDT.
	ADDRESS(firstLongMode<>, AX)
	SUBL $32, SP
	MOVL AX, 0(SP)
	MOVL $const_codeSelector, 4(SP)
	MOVW $(2*8-1), 10(SP)
	LEAL 16(SP), AX
	MOVL AX, 12(SP)
	MOVL $(const_codeDescriptor&0xffffffff), 24(SP)
	MOVL $(const_codeDescriptor>>32), 28(SP)
	LGDT 10(SP)
	BYTE $0xcb // RETF

// GO_HIGH jumps from the identity map to a function's linked address.
#define GO_HIGH(function) \
	LEAQ function(SB), AX; \
	ADDQ $HIGH, AX;        \
	JMP  AX

// NO_LIMIT gives compiled code a g: it looks just below GS.
#define NO_LIMIT \
	LEAQ ·noLimit(SB), AX;     \
	MOVQ AX, (AX);             \
	ADDQ $8, AX;               \
	MOVQ AX, DX;               \
	SHRQ $32, DX;              \
	MOVL $const_msrGSBase, CX; \
	WRMSR;                     \
	XORL BP, BP

TEXT firstLongMode<>(SB), NOSPLIT|NOFRAME, $0
	GO_HIGH(first<>)

TEXT first<>(SB), NOSPLIT|NOFRAME, $0
	LEAQ ·bootStack+(const_stackSize-16)(SB), SP
	NO_LIMIT
	MOVL BX, BX
	MOVQ BX, 0(SP)
	MOVQ $const_loadAddress, 8(SP)
	CALL ·bootFirst(SB)
	UD2

TEXT otherLongMode<>(SB), NOSPLIT|NOFRAME, $0
	GO_HIGH(other<>)

TEXT other<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ ·kernelTable(SB), AX
	MOVQ AX, CR3
	MOVQ ·starting+launch_stack(SB), SP
	ADDQ $const_stackSize, SP
	NO_LIMIT
	CALL ·bootOther(SB)
	UD2

DATA  ·longModePC(SB)/8, $otherLongMode<>(SB)
GLOBL ·longModePC(SB), RODATA, $8
