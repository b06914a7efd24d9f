#include "go_asm.h"
#include "textflag.h"

TEXT ·startThread(SB), NOSPLIT|NOFRAME, $0-24
	MOVQ  progress+0(FP), BX
	MOVQ  gate+8(FP), R12
	MOVL  $const_cloneThread, DI
	XORL  SI, SI // no stack of its own; from here on, FUTEX_WAIT
	MOVL  $const_sysClone, AX
	SYSCALL
	TESTQ AX, AX
	JEQ   child
	MOVQ  AX, ret+16(FP)
	RET
child:
	MOVL  $const_arrived, (BX)
	MOVQ  R12, DI
	XORL  DX, DX
	XORL  R10, R10
sleep:
	MOVL  $const_sysFutex, AX
	SYSCALL
	CMPL  (DI), $0
	JEQ   sleep
	MOVL  $const_leaving, (BX)
	MOVL  $const_sysExit, AX
	SYSCALL
	UD2
