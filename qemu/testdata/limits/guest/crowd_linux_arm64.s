#include "go_asm.h"
#include "textflag.h"

TEXT ·startThread(SB), NOSPLIT|NOFRAME, $0-24
	MOVD  progress+0(FP), R9
	MOVD  gate+8(FP), R10
	MOVD  $const_cloneThread, R0
	MOVD  ZR, R1 // no stack of its own; from here on, FUTEX_WAIT
	MOVD  $const_sysClone, R8
	SVC
	CBZ   R0, child
	MOVD  R0, ret+16(FP)
	RET
child:
	MOVW  $const_arrived, R0
	STLRW R0, (R9)
	MOVD  ZR, R2
	MOVD  ZR, R3
sleep:
	MOVD  R10, R0
	MOVD  $const_sysFutex, R8
	SVC
	MOVWU (R10), R0
	CBZ   R0, sleep
	MOVW  $const_leaving, R0
	STLRW R0, (R9)
	MOVD  $const_sysExit, R8
	SVC
	UNDEF
