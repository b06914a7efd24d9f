#include "go_asm.h"
#include "textflag.h"

TEXT ·DisableInterrupts(SB), NOSPLIT|NOFRAME, $0-1
	PUSHFQ
	POPQ  AX
	CLI
	TESTL $const_flagInterrupts, AX
	SETNE ret+0(FP)
	RET

TEXT ·lockIfFree(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ  l+0(FP), DX
	PUSHFQ
	POPQ  AX
	CLI
	LOCK
	BTSL  $0, SpinLock_held(DX)
	JCS   held
	TESTL $const_flagInterrupts, AX
	SETNE SpinLock_was(DX)
	RET
held:
	PUSHQ AX
	POPFQ
	JMP   ·lockHeld(SB)

// RELEASE returns if interrupts are to stay off. The exchange is also a fence, on which Fence relies.
#define RELEASE \
	MOVQ    l+0(FP), DX;           \
	MOVBLZX SpinLock_was(DX), AX;  \
	XORL    CX, CX;                \
	XCHGL   CX, SpinLock_held(DX); \
	TESTL   AX, AX;                \
	JNE     2(PC);                 \
	RET

TEXT ·unlock(SB), NOSPLIT|NOFRAME, $0-8
	RELEASE
	STI
	RET

TEXT ·unlockAdmitting(SB), NOSPLIT|NOFRAME, $0-8
	RELEASE
	MOVQ (CPU_Woken-CPU_self)(GS), AX
	CMPQ (AX), $0
	JNE  3(PC)
	STI
	RET
	JMP  ·admit(SB)

TEXT ·EnableInterrupts(SB), NOSPLIT, $0
	STI
	RET

// STI takes effect one instruction late, so nothing gets in before the HLT.
TEXT ·halt(SB), NOSPLIT, $0
	STI
	HLT
	CLI
	RET

TEXT ·Freeze(SB), NOSPLIT, $0
	CLI
	SFENCE // the screen's last pixels may still be in a write-combining buffer
forever:
	HLT
	JMP forever

TEXT ·Pause(SB), NOSPLIT, $0
	PAUSE
	RET

TEXT ·Current(SB), NOSPLIT, $0-8
	MOVQ (CPU_current-CPU_self)(GS), AX
	MOVQ AX, ret+0(FP)
	RET

TEXT ·ThisCPU(SB), NOSPLIT, $0-8
	MOVQ 0(GS), AX
	MOVQ AX, ret+0(FP)
	RET

TEXT ·FramePointer(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ BP, ret+0(FP)
	RET

// EXTENDED saves or loads the Extended at DI, by the instruction that suits the CPU.
#define EXTENDED(plain, withAVX) \
	CMPB    ·useXSAVE(SB), $0;       \
	JNE     3(PC);                   \
	plain   (DI);                    \
	JMP     4(PC);                   \
	MOVL    $const_xsaveFeatures, AX; \
	XORL    DX, DX;                  \
	withAVX (DI)

// Go keeps nothing in a register across a call but BP and g, and the caller
// reloads g from the CPU.
TEXT ·Switch(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ  from+0(FP), SI
	MOVQ  to+8(FP), BX
	MOVQ  (Context_user+userState_extended)(SI), DI
	TESTQ DI, DI
	JEQ   saved
	EXTENDED(FXSAVE64, XSAVE64)
saved:
	MOVQ  (Context_user+userState_extended)(BX), DI
	TESTQ DI, DI
	JEQ   loaded
	EXTENDED(FXRSTOR64, XRSTOR64)
	MOVL  $const_msrFSBase, CX
	MOVL  (Context_user+userState_threadPointer)(BX), AX
	MOVL  (Context_user+userState_threadPointer+4)(BX), DX
	WRMSR
	MOVQ  Context_stack(BX), AX
	ADDQ  $const_StackSize, AX
	MOVQ  AX, (CPU_tss+taskState_trapStack-CPU_self)(GS)
loaded:
	PUSHQ BP
	MOVQ  SP, Context_sp(SI)
	MOVQ  BX, (CPU_current-CPU_self)(GS)
	MOVQ  Context_sp(BX), SP
	POPQ  BP
	RET

TEXT contextEntry<>(SB), NOSPLIT|NOFRAME, $0
	CALL ·startContext(SB)
	UD2

DATA  ·contextEntryPC(SB)/8, $contextEntry<>(SB)
GLOBL ·contextEntryPC(SB), RODATA, $8

// LFENCE keeps the reading from running ahead of earlier loads.
TEXT ·counter(SB), NOSPLIT, $0-8
	LFENCE
	RDTSC
	SHLQ $32, DX
	ORQ  DX, AX
	MOVQ AX, ret+0(FP)
	RET

TEXT uptime<>(SB), NOSPLIT|NOFRAME, $0
	LFENCE
	RDTSC
	SHLQ $32, DX
	ORQ  DX, AX
	SUBQ ·clock+Clock_Origin(SB), AX
	MULQ ·clock+Clock_Scale(SB)
	SHRQ $32, DX, AX
	RET

DATA  uptimeClosure<>(SB)/8, $uptime<>(SB)
GLOBL uptimeClosure<>(SB), RODATA, $8
DATA  ·uptime(SB)/8, $uptimeClosure<>(SB)
GLOBL ·uptime(SB), RODATA, $8

TEXT ·cpuid(SB), NOSPLIT, $0-24
	MOVL leaf+0(FP), AX
	MOVL subleaf+4(FP), CX
	CPUID
	MOVL AX, a+8(FP)
	MOVL BX, b+12(FP)
	MOVL CX, c+16(FP)
	MOVL DX, d+20(FP)
	RET

TEXT ·rdrand(SB), NOSPLIT, $0-9
	RDRANDQ AX
	SETCS   ok+8(FP)
	MOVQ    AX, bits+0(FP)
	RET

TEXT ·writeCR4(SB), NOSPLIT, $0-8
	MOVQ value+0(FP), AX
	MOVQ AX, CR4
	RET

TEXT ·writeCR3(SB), NOSPLIT, $0-8
	MOVQ root+0(FP), AX
	MOVQ AX, CR3
	RET

TEXT ·readCR2(SB), NOSPLIT, $0-8
	MOVQ CR2, AX
	MOVQ AX, ret+0(FP)
	RET

// The entry code's CS has the same selector and descriptor, so it can stay.
TEXT ·loadGDT(SB), NOSPLIT, $16-10
	MOVQ base+0(FP), AX
	MOVW limit+8(FP), BX
	MOVW BX, 6(SP)
	MOVQ AX, 8(SP)
	LGDT 6(SP)
	MOVL $const_kernelData, AX
	MOVW AX, SS
	XORL AX, AX
	MOVW AX, DS
	MOVW AX, ES
	MOVL $const_taskSelector, AX
	LTR  AX
	RET

TEXT ·loadIDT(SB), NOSPLIT, $16-10
	MOVQ base+0(FP), AX
	MOVW limit+8(FP), BX
	MOVW BX, 6(SP)
	MOVQ AX, 8(SP)
	LIDT 6(SP)
	RET

TEXT ·enableXSAVE(SB), NOSPLIT, $0-4
	MOVL features+0(FP), AX
	XORL CX, CX
	XORL DX, DX
	XSETBV
	RET

TEXT ·saveExtended(SB), NOSPLIT, $0-8
	MOVQ to+0(FP), DI
	EXTENDED(FXSAVE64, XSAVE64)
	RET

TEXT ·loadExtended(SB), NOSPLIT, $0-8
	MOVQ from+0(FP), DI
	EXTENDED(FXRSTOR64, XRSTOR64)
	RET
