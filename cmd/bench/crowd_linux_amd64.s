#include "go_asm.h"
#include "textflag.h"

// The crowd is in BX.
#define YIELD \
	LOCK; INCQ crowd_yields(BX); \
	MOVL $const_sysYield, AX;    \
	SYSCALL

TEXT ·clone(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ  c+0(FP), BX
	MOVL  $const_cloneThread, DI
	XORL  SI, SI // the caller's stack, which the child never touches
	MOVL  $const_sysClone, AX
	SYSCALL
	TESTQ AX, AX
	JEQ   child
	MOVQ  AX, ret+8(FP)
	RET
child:
	LOCK; INCQ crowd_present(BX)
wait:
	LEAQ  crowd_gate(BX), DI
	MOVL  $const_futexWait, SI
	XORL  DX, DX
	LEAQ  crowd_patience(BX), R10
	MOVL  $const_sysFutex, AX
	SYSCALL
	CMPL  crowd_gate(BX), $0
	JEQ   wait
next:
	MOVQ  crowd_yields(BX), AX
	CMPQ  AX, crowd_limit(BX)
	JGE   leave
	YIELD
	JMP   next
leave:
	LOCK; DECQ crowd_present(BX)
	XORL  DI, DI
	MOVL  $const_sysExit, AX
	SYSCALL
	UD2

TEXT ·yieldUntil(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ c+0(FP), BX
	MOVQ n+8(FP), DX
next:
	YIELD
	CMPQ crowd_yields(BX), DX
	JLT  next
	RET
