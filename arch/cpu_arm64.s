#include "go_asm.h"
#include "textflag.h"
#include "barrier_arm64.h"

#define IRQ $2 // in DAIFSet and DAIFClr

TEXT ·DisableInterrupts(SB), NOSPLIT, $0-1
	MRS  DAIF, R0
	MSR  IRQ, DAIFSet
	TST  $const_maskIRQ, R0
	CSET EQ, R0
	MOVB R0, ret+0(FP)
	RET

TEXT ·lockIfFree(SB), NOSPLIT|NOFRAME, $0-8
	MOVD   l+0(FP), R1
	MRS    DAIF, R0
	MSR    IRQ, DAIFSet
	MOVD   $1, R3
	LDAXRW (R1), R2 // held comes first
	CBNZW  R2, held
	STLXRW R3, (R1), R2
	CBNZW  R2, held
	TST    $const_maskIRQ, R0
	CSET   EQ, R0
	MOVB   R0, SpinLock_was(R1)
	RET
held:
	MSR    R0, DAIF
	JMP    ·lockHeld(SB)

// RELEASE returns if interrupts are to stay off.
#define RELEASE \
	MOVD  l+0(FP), R1;          \
	MOVBU SpinLock_was(R1), R0; \
	STLRW ZR, (R1);             \
	CBNZ  R0, 2(PC);            \
	RET

TEXT ·unlock(SB), NOSPLIT|NOFRAME, $0-8
	RELEASE
	MSR IRQ, DAIFClr
	RET

TEXT ·unlockAdmitting(SB), NOSPLIT|NOFRAME, $0-8
	RELEASE
	MRS  TPIDR_EL1, R0
	MOVD CPU_Woken(R0), R0
	MOVD (R0), R0
	CBNZ R0, 3(PC)
	MSR  IRQ, DAIFClr
	RET
	JMP  ·admit(SB)

TEXT ·EnableInterrupts(SB), NOSPLIT, $0
	MSR IRQ, DAIFClr
	RET

// A pending interrupt ends WFI even while it is masked.
TEXT ·halt(SB), NOSPLIT, $0
	DSB SY
	WFI
	MSR IRQ, DAIFClr
	ISB SY
	MSR IRQ, DAIFSet
	RET

// With the GIC's interface off, nothing ends the WFI, so a host can rest too.
TEXT ·Freeze(SB), NOSPLIT, $0
	MSR IRQ, DAIFSet
	MOVBU ·gicStarted(SB), R0
	CBZ R0, forever
	MSR ZR, ICC_IGRPEN1_EL1
forever:
	WFI
	B   forever

TEXT ·Fence(SB), NOSPLIT, $0
	DMB ISH
	RET

TEXT ·Pause(SB), NOSPLIT, $0
	YIELD
	RET

TEXT ·Current(SB), NOSPLIT, $0-8
	MOVD g, ret+0(FP)
	RET

TEXT ·ThisCPU(SB), NOSPLIT, $0-8
	MRS  TPIDR_EL1, R0
	MOVD R0, ret+0(FP)
	RET

TEXT ·FramePointer(SB), NOSPLIT|NOFRAME, $0-8
	MOVD R29, ret+0(FP)
	RET

// Go keeps nothing in a register across a call but the frame pointer and g. It
// saves the caller's frame pointer just below SP, so the pair goes lower still.
// SP_EL1 needs no setting: it stays where the return to user mode leaves it.
TEXT ·Switch(SB), NOSPLIT|NOFRAME, $0-16
	MOVD from+0(FP), R0
	MOVD to+8(FP), g
	MRS  TPIDR_EL0, R1
	MRS  FPSR, R2
	MRS  FPCR, R3
	MOVD R1, (Context_user+userState_threadPointer)(R0)
	STP  (R2, R3), (Context_user+userState_status)(R0)
	MOVD (Context_user+userState_threadPointer)(g), R1
	LDP  (Context_user+userState_status)(g), (R2, R4)
	MSR  R1, TPIDR_EL0
	MSR  R2, FPSR
	CMP  R3, R4
	BEQ  2(PC) // writing FPCR drains the pipeline, and it seldom differs
	MSR  R4, FPCR

	SUB  $32, RSP, R1
	STP  (R29, R30), (R1)
	MOVD R1, Context_sp(R0)
	MRS  TPIDR_EL1, R2
	MOVD g, CPU_current(R2)
	MOVD Context_sp(g), R1
	LDP  (R1), (R29, R30)
	ADD  $32, R1
	MOVD R1, RSP
	RET

// Init leaves SP at the UserFrame, and a callee may write just above SP.
TEXT contextEntry<>(SB), NOSPLIT|NOFRAME, $0
	SUB $16, RSP
	BL  ·startContext(SB)
	UNDEF

DATA  ·contextEntryPC(SB)/8, $contextEntry<>(SB)
GLOBL ·contextEntryPC(SB), RODATA, $8

TEXT ·initCPU(SB), NOSPLIT, $0-8
	MOVD cpu+0(FP), R0
	MSR  R0, TPIDR_EL1
	MOVD CPU_current(R0), g
	MOVD ·vectorsPC(SB), R0
	MSR  R0, VBAR_EL1
	MOVD $(1<<1), R0       // EL0VCTEN: programs may read the virtual counter
	MSR  R0, CNTKCTL_EL1
	MSR  ZR, TPIDRRO_EL0
	ISB  SY
	RET

TEXT ·processorID(SB), NOSPLIT, $0-8
	MRS  MPIDR_EL1, R0
	MOVD R0, ret+0(FP)
	RET

TEXT ·InstructionSets(SB), NOSPLIT, $0-8
	MRS  ID_AA64ISAR0_EL1, R0
	MOVD R0, ret+0(FP)
	RET

TEXT ·processorFeatures(SB), NOSPLIT, $0-16
	MRS  ID_AA64PFR0_EL1, R0
	MRS  ID_AA64PFR1_EL1, R1
	MOVD R0, pfr0+0(FP)
	MOVD R1, pfr1+8(FP)
	RET

TEXT ·setControl(SB), NOSPLIT, $0-8
	MOVD sctlr+0(FP), R0
	MSR  R0, SCTLR_EL1
	ISB  SY
	RET

TEXT ·rndr(SB), NOSPLIT, $0-9
	MRS  RNDR, R0
	CSET NE, R1
	MOVD R0, bits+0(FP)
	MOVB R1, ok+8(FP)
	RET

TEXT ·floatingPointState(SB), NOSPLIT, $0-16
	MRS  FPSR, R0
	MRS  FPCR, R1
	MOVD R0, status+0(FP)
	MOVD R1, control+8(FP)
	RET

TEXT ·setFloatingPointState(SB), NOSPLIT, $0-16
	MOVD status+0(FP), R0
	MOVD control+8(FP), R1
	MSR  R0, FPSR
	MSR  R1, FPCR
	RET

TEXT ·threadPointer(SB), NOSPLIT, $0-8
	MRS  TPIDR_EL0, R0
	MOVD R0, ret+0(FP)
	RET

TEXT ·setThreadPointer(SB), NOSPLIT, $0-8
	MOVD address+0(FP), R0
	MSR  R0, TPIDR_EL0
	RET

// ISB keeps the reading from running ahead of earlier instructions.
TEXT ·counter(SB), NOSPLIT, $0-8
	ISB  SY
	MRS  CNTVCT_EL0, R0
	MOVD R0, ret+0(FP)
	RET

TEXT uptime<>(SB), NOSPLIT|NOFRAME, $0
	LDP   ·clock+Clock_Origin(SB), (R1, R2) // and Scale
	ISB   SY
	MRS   CNTVCT_EL0, R0
	SUB   R1, R0
	UMULH R2, R0, R1
	MUL   R2, R0
	EXTR  $32, R0, R1, R0
	RET

DATA  uptimeClosure<>(SB)/8, $uptime<>(SB)
GLOBL uptimeClosure<>(SB), RODATA, $8
DATA  ·uptime(SB)/8, $uptimeClosure<>(SB)
GLOBL ·uptime(SB), RODATA, $8

TEXT ·counterFrequency(SB), NOSPLIT, $0-8
	MRS  CNTFRQ_EL0, R0
	MOVD R0, ret+0(FP)
	RET

// If the timer was due, its line must fall before interrupts come back on, hence the ISBs.
TEXT ·startTimer(SB), NOSPLIT, $0-8
	MOVD count+0(FP), R0
	MSR  R0, CNTV_CVAL_EL0
	MOVD $1, R0 // ENABLE
	MSR  R0, CNTV_CTL_EL0
	ISB  SY
	RET

TEXT ·StopTimer(SB), NOSPLIT, $0
	MSR ZR, CNTV_CTL_EL0
	ISB SY
	RET

// The firmware may clobber R4 to R17, as any Go function may.
TEXT ·callFirmware(SB), NOSPLIT, $0-36
	MOVBU secure+0(FP), R4
	MOVWU function+4(FP), R0
	MOVD  a+8(FP), R1
	MOVD  b+16(FP), R2
	MOVD  c+24(FP), R3
	DSB   SY
	CBNZ  R4, monitor
	HVC   $0
	B     done
monitor:
	SMC   $0
done:
	MOVW  R0, ret+32(FP)
	RET
