#include "go_asm.h"
#include "textflag.h"

// The linker refuses a nosplit frame this large, so it is not told.
#define GROW   WORD $(0xd10003ff | (const_frameRoom<<10)) // SUB $frameRoom, RSP
#define SHRINK WORD $(0x910003ff | (const_frameRoom<<10)) // ADD $frameRoom, RSP

#define X(n) (Frame_X+8*n)(RSP)

#define VECTOR(kind) \
	GROW;               \
	STP  (R0, R1), X(0); \
	MOVD $kind, R1;     \
	B    save<>(SB);    \
	PCALIGN $128

#define GROUP \
	VECTOR(const_trapSynchronous); \
	VECTOR(const_trapIRQ);         \
	VECTOR(const_trapOther);       \
	VECTOR(const_trapOther)

TEXT vectors<>(SB), NOSPLIT|NOFRAME, $0
	PCALIGN $2048
	GROUP // the kernel on SP_EL0, which it never uses
	GROUP // the kernel
	GROUP // a program
	GROUP // a 32-bit program, of which there are none

// R0 and R1 are saved already, and R1 holds the trapKind.
TEXT save<>(SB), NOSPLIT|NOFRAME, $0
	STP (R2, R3), X(2); STP (R4, R5), X(4); STP (R6, R7), X(6)
	STP (R8, R9), X(8); STP (R10, R11), X(10); STP (R12, R13), X(12)
	STP (R14, R15), X(14); STP (R16, R17), X(16); STP (R18_PLATFORM, R19), X(18)
	STP (R20, R21), X(20); STP (R22, R23), X(22); STP (R24, R25), X(24)
	STP (R26, R27), X(26); STP (g, R29), X(28)
	MRS  SP_EL0, R2
	STP  (R30, R2), X(30)
	MRS  ELR_EL1, R2
	MRS  SPSR_EL1, R3
	STP  (R2, R3), Frame_PC(RSP)
	ADD  $Frame_v, RSP, R2
	VST1.P [V0.B16, V1.B16, V2.B16, V3.B16], 64(R2)
	VST1.P [V4.B16, V5.B16, V6.B16, V7.B16], 64(R2)
	VST1.P [V8.B16, V9.B16, V10.B16, V11.B16], 64(R2)
	VST1.P [V12.B16, V13.B16, V14.B16, V15.B16], 64(R2)
	VST1.P [V16.B16, V17.B16, V18.B16, V19.B16], 64(R2)
	VST1.P [V20.B16, V21.B16, V22.B16, V23.B16], 64(R2)
	VST1.P [V24.B16, V25.B16, V26.B16, V27.B16], 64(R2)
	VST1.P [V28.B16, V29.B16, V30.B16, V31.B16], 64(R2)

	MRS  TPIDR_EL1, R2
	MOVD CPU_current(R2), g
	MRS  ESR_EL1, R2
	MOVD RSP, R0
	SUB  $48, RSP
	CBNZ R1, other
	UBFX $26, R2, $6, R3
	CMP  $const_classSyscall, R3
	BNE  other
	MOVD R0, R1
	MOVD g, R0
	MOVD ·handlers+Handlers_syscall(SB), R26
	MOVD (R26), R2
	BL   (R2)
	ADD  $48, RSP
	B    restore<>(SB)
other:
	MRS  FAR_EL1, R3
	STP  (R0, R1), 8(RSP)
	STP  (R2, R3), 24(RSP)
	BL   ·trap(SB)
	ADD  $48, RSP
	B    restore<>(SB)

TEXT ·EnterUser(SB), NOSPLIT|NOFRAME, $0-8
	MOVD f+0(FP), R0
	MOVD R0, RSP
	B    restore<>(SB)

TEXT restore<>(SB), NOSPLIT|NOFRAME, $-8
	ADD   $Frame_v, RSP, R2
	VLD1.P 64(R2), [V0.B16, V1.B16, V2.B16, V3.B16]
	VLD1.P 64(R2), [V4.B16, V5.B16, V6.B16, V7.B16]
	VLD1.P 64(R2), [V8.B16, V9.B16, V10.B16, V11.B16]
	VLD1.P 64(R2), [V12.B16, V13.B16, V14.B16, V15.B16]
	VLD1.P 64(R2), [V16.B16, V17.B16, V18.B16, V19.B16]
	VLD1.P 64(R2), [V20.B16, V21.B16, V22.B16, V23.B16]
	VLD1.P 64(R2), [V24.B16, V25.B16, V26.B16, V27.B16]
	VLD1.P 64(R2), [V28.B16, V29.B16, V30.B16, V31.B16]
	LDP   Frame_PC(RSP), (R2, R3)
	MSR   R2, ELR_EL1
	MSR   R3, SPSR_EL1
	LDP   X(30), (R30, R2)
	MSR   R2, SP_EL0
	LDP X(0), (R0, R1); LDP X(2), (R2, R3); LDP X(4), (R4, R5)
	LDP X(6), (R6, R7); LDP X(8), (R8, R9); LDP X(10), (R10, R11)
	LDP X(12), (R12, R13); LDP X(14), (R14, R15); LDP X(16), (R16, R17)
	LDP X(18), (R18_PLATFORM, R19); LDP X(20), (R20, R21); LDP X(22), (R22, R23)
	LDP X(24), (R24, R25); LDP X(26), (R26, R27); LDP X(28), (g, R29)
	SHRINK
	ERET

TEXT ·copyUser(SB), NOSPLIT|NOFRAME, $0-25
	MOVD    to+0(FP), R0
	MOVD    from+8(FP), R1
	MOVD    size+16(FP), R2
wide: // a signal's frame is over a kilobyte, each way
	CMP     $64, R2
	BLT     eight
	VLD1.P  64(R1), [V0.B16, V1.B16, V2.B16, V3.B16]
	VST1.P  [V0.B16, V1.B16, V2.B16, V3.B16], 64(R0)
	SUB     $64, R2
	B       wide
eight:
	CMP     $8, R2
	BLT     four
	MOVD.P  8(R1), R3
	MOVD.P  R3, 8(R0)
	SUB     $8, R2
	B       eight
four:
	TBZ     $2, R2, rest
	MOVWU.P 4(R1), R3
	MOVW.P  R3, 4(R0)
	SUB     $4, R2
rest:
	CBZ     R2, done
	MOVBU.P 1(R1), R3
	MOVB.P  R3, 1(R0)
	SUB     $1, R2
	B       rest
done:
	MOVD    $1, R0
	MOVB    R0, ret+24(FP)
	RET
	PCALIGN $const_copyUserSize

// It takes over copyUser's frame.
TEXT copyFailed<>(SB), NOSPLIT|NOFRAME, $0-25
	MOVB ZR, ret+24(FP)
	RET

DATA  ·vectorsPC(SB)/8, $vectors<>(SB)
GLOBL ·vectorsPC(SB), RODATA, $8
DATA  ·copyUserPC(SB)/8, $·copyUser(SB)
GLOBL ·copyUserPC(SB), RODATA, $8
DATA  ·copyFailedPC(SB)/8, $copyFailed<>(SB)
GLOBL ·copyFailedPC(SB), RODATA, $8
