#include "go_asm.h"
#include "textflag.h"

// The assembler would count PUSHQ against one function's frame, and the stubs
// share a function.
#define PUSH(n) BYTE $0x6a; BYTE $(n) // PUSHQ $n

// Each stub makes its trap look alike: an error code, then the vector.
#define CODE(v)   PUSH(v); JMP trapEntry<>(SB); PCALIGN $const_stubSize
#define NOCODE(v) PUSH(0); CODE(v)

// An NMI can arrive between SYSCALL and SWAPGS, where no Go code can run. So
// it only leaves BP on the spare stack, below what the CPU pushed, for CPU.Peek.
#define NMI BYTE $0x55; /* PUSHQ BP */ BYTE $0x5d; /* POPQ BP */ IRETQ; PCALIGN $const_stubSize

TEXT stubs<>(SB), NOSPLIT|NOFRAME, $0
	NOCODE(0); NOCODE(1); NMI; NOCODE(3); NOCODE(4); NOCODE(5)
	NOCODE(6); NOCODE(7); CODE(8); NOCODE(9); CODE(10); CODE(11)
	CODE(12); CODE(13); CODE(14); NOCODE(15); NOCODE(16); CODE(17)
	NOCODE(18); NOCODE(19); NOCODE(20); CODE(21); NOCODE(22); NOCODE(23)
	NOCODE(24); NOCODE(25); NOCODE(26); NOCODE(27); NOCODE(28); CODE(29)
	CODE(30); NOCODE(31); NOCODE(32); NOCODE(33); NOCODE(34); NOCODE(35)
	NOCODE(36); NOCODE(37); NOCODE(38); NOCODE(39); NOCODE(40); NOCODE(41)
	NOCODE(42); NOCODE(43); NOCODE(44); NOCODE(45); NOCODE(46); NOCODE(47)
	NOCODE(48); NOCODE(49); NOCODE(50); NOCODE(51); NOCODE(52); NOCODE(53)
	NOCODE(54); NOCODE(55); NOCODE(56); NOCODE(57); NOCODE(58); NOCODE(59)
	NOCODE(60); NOCODE(61); NOCODE(62); NOCODE(63); NOCODE(64); NOCODE(65)
	NOCODE(66); NOCODE(67); NOCODE(68); NOCODE(69); NOCODE(70); NOCODE(71)
	NOCODE(72); NOCODE(73); NOCODE(74); NOCODE(75); NOCODE(76); NOCODE(77)
	NOCODE(78); NOCODE(79)

#define X(n)   (Frame_x+16*n)(SP)
#define REG(r) (Frame_Registers+r)(SP)

// SAVE and RESTORE leave out CX and R11, which SYSCALL and SYSRET use.
#define SAVE \
	MOVQ R8, REG(Registers_R8); MOVQ R9, REG(Registers_R9); MOVQ R10, REG(Registers_R10);     \
	MOVQ R12, REG(Registers_R12); MOVQ R13, REG(Registers_R13); MOVQ R14, REG(Registers_R14); \
	MOVQ R15, REG(Registers_R15); MOVQ DI, REG(Registers_DI); MOVQ SI, REG(Registers_SI);     \
	MOVQ BP, REG(Registers_BP); MOVQ BX, REG(Registers_BX); MOVQ DX, REG(Registers_DX);       \
	MOVQ AX, REG(Registers_AX);                                                               \
	MOVUPS X0, X(0); MOVUPS X1, X(1); MOVUPS X2, X(2); MOVUPS X3, X(3);                       \
	MOVUPS X4, X(4); MOVUPS X5, X(5); MOVUPS X6, X(6); MOVUPS X7, X(7);                       \
	MOVUPS X8, X(8); MOVUPS X9, X(9); MOVUPS X10, X(10); MOVUPS X11, X(11);                   \
	MOVUPS X12, X(12); MOVUPS X13, X(13); MOVUPS X14, X(14); MOVUPS X15, X(15)

#define RESTORE \
	MOVUPS X(0), X0; MOVUPS X(1), X1; MOVUPS X(2), X2; MOVUPS X(3), X3;                       \
	MOVUPS X(4), X4; MOVUPS X(5), X5; MOVUPS X(6), X6; MOVUPS X(7), X7;                       \
	MOVUPS X(8), X8; MOVUPS X(9), X9; MOVUPS X(10), X10; MOVUPS X(11), X11;                   \
	MOVUPS X(12), X12; MOVUPS X(13), X13; MOVUPS X(14), X14; MOVUPS X(15), X15;               \
	MOVQ REG(Registers_R8), R8; MOVQ REG(Registers_R9), R9; MOVQ REG(Registers_R10), R10;     \
	MOVQ REG(Registers_R12), R12; MOVQ REG(Registers_R13), R13; MOVQ REG(Registers_R14), R14; \
	MOVQ REG(Registers_R15), R15; MOVQ REG(Registers_DI), DI; MOVQ REG(Registers_SI), SI;     \
	MOVQ REG(Registers_BP), BP; MOVQ REG(Registers_BX), BX; MOVQ REG(Registers_DX), DX;       \
	MOVQ REG(Registers_AX), AX

DATA  stackSelector<>(SB)/2, $const_kernelData
GLOBL stackSelector<>(SB), RODATA, $2

// A trap from a program clears SS, which SYSCALL sets. QEMU translates code once for each, so
// setting it here too spares a start 1,200 translations.
TEXT trapEntry<>(SB), NOSPLIT|NOFRAME, $0
	TESTB $3, (Frame_cs-Frame_vector)(SP)
	JEQ   3(PC)
	SWAPGS
	MOVW  stackSelector<>(SB), SS
	CLD
	SUBQ  $Frame_vector, SP
	SAVE
	MOVQ  CX, REG(Registers_CX)
	MOVQ  R11, REG(Registers_R11)
	MOVQ  SP, AX
	PUSHQ AX
	CALL  ·trap(SB)
	POPQ  AX
	JMP   restore<>(SB)

// SYSCALL leaves the return address in CX and the flags in R11, and does not
// change stacks. Build what an interrupt would have pushed.
TEXT syscallEntry<>(SB), NOSPLIT|NOFRAME, $0
	SWAPGS
	MOVQ  SP, (CPU_userSP-CPU_self)(GS)
	MOVQ  (CPU_tss+taskState_trapStack-CPU_self)(GS), SP
	PUSHQ $const_userData
	PUSHQ (CPU_userSP-CPU_self)(GS)
	PUSHQ R11
	PUSHQ $const_userCode
	PUSHQ CX
	SUBQ  $Frame_PC, SP
	SAVE
	MOVQ  CX, REG(Registers_CX)
	MOVQ  R11, REG(Registers_R11)

	XORPS X15, X15
	MOVQ  (CPU_current-CPU_self)(GS), R14
	MOVQ  R14, AX
	MOVQ  SP, BX
	MOVQ  ·handlers+Handlers_syscall(SB), DX
	SUBQ  $16, SP // for it to spill its arguments
	CALL  (DX)
	ADDQ  $16, SP

	// SYSRET is far quicker than IRETQ, but takes the PC from CX and the flags
	// from R11, so it cannot enter a signal's handler or return from one.
	MOVQ  Frame_PC(SP), CX
	MOVQ  Frame_flags(SP), R11
	CMPQ  CX, REG(Registers_CX)
	JNE   slow
	CMPQ  R11, REG(Registers_R11)
	JNE   slow
	RESTORE
	MOVQ  Frame_SP(SP), SP
	SWAPGS
	BYTE  $0x48; SYSRET // REX.W: to 64-bit mode
slow:
	JMP   restore<>(SB)

TEXT ·EnterUser(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ f+0(FP), SP
	JMP  restore<>(SB)

TEXT restore<>(SB), NOSPLIT|NOFRAME, $0
	RESTORE
	MOVQ  REG(Registers_CX), CX
	MOVQ  REG(Registers_R11), R11
	ADDQ  $Frame_PC, SP
	TESTB $3, (Frame_cs-Frame_PC)(SP)
	JEQ   2(PC)
	SWAPGS
	IRETQ

// COPY moves the 32 bytes that begin so far before the index in CX.
#define COPY(back) \
	MOVUPS -back(SI)(CX*1), X0; MOVUPS (16-back)(SI)(CX*1), X1; \
	MOVUPS X0, -back(DI)(CX*1); MOVUPS X1, (16-back)(DI)(CX*1)

TEXT ·copyUser(SB), NOSPLIT|NOFRAME, $0-25
	MOVQ to+0(FP), DI
	MOVQ from+8(FP), SI
	MOVQ size+16(FP), CX
	CMPQ CX, $32
	JLT  eight
	// The long loops count from the end, so that one register serves as index and as counter.
	ADDQ CX, SI
	ADDQ CX, DI
	NEGQ CX
	ADDQ $256, CX
	JGT  narrower
wide:
	COPY(256); COPY(224); COPY(192); COPY(160); COPY(128); COPY(96); COPY(64); COPY(32)
	ADDQ $256, CX
	JLE  wide
narrower:
	SUBQ $(256-32), CX
	JGT  last
narrow:
	COPY(32)
	ADDQ $32, CX
	JLE  narrow
last:
	CMPQ CX, $32
	JEQ  done
	XORL CX, CX
	COPY(32) // which overlaps the one before
	JMP  done
eight:
	CMPQ CX, $8
	JLT  four
	MOVQ (SI), AX
	MOVQ AX, (DI)
	ADDQ $8, SI
	ADDQ $8, DI
	SUBQ $8, CX
	JMP  eight
four:
	CMPQ CX, $4
	JLT  rest
	MOVSL
	SUBQ $4, CX
rest:
	REP; MOVSB
done:
	MOVB $1, ret+24(FP)
	RET
	PCALIGN $const_copyUserSize

// It takes over copyUser's frame.
TEXT copyFailed<>(SB), NOSPLIT|NOFRAME, $0-25
	MOVB $0, ret+24(FP)
	RET

DATA  ·stubsPC(SB)/8, $stubs<>(SB)
GLOBL ·stubsPC(SB), RODATA, $8
DATA  ·syscallEntryPC(SB)/8, $syscallEntry<>(SB)
GLOBL ·syscallEntryPC(SB), RODATA, $8
DATA  ·copyUserPC(SB)/8, $·copyUser(SB)
GLOBL ·copyUserPC(SB), RODATA, $8
DATA  ·copyFailedPC(SB)/8, $copyFailed<>(SB)
GLOBL ·copyFailedPC(SB), RODATA, $8
