#include "go_asm.h"
#include "textflag.h"

// COUNT adds n to the word at an address, atomically.
#define COUNT(n, address) \
	LDXR (address), R4;     \
	ADD  $n, R4;            \
	STXR R4, (address), R5; \
	CBNZ R5, -3(PC)

// The crowd is in R9, and the address of its yields in R10.
#define YIELD \
	COUNT(1, R10);            \
	MOVD $const_sysYield, R8; \
	SVC

TEXT ·clone(SB), NOSPLIT|NOFRAME, $0-16
	MOVD  c+0(FP), R9
	MOVD  $const_cloneThread, R0
	MOVD  ZR, R1 // the caller's stack, which the child never touches
	MOVD  $const_sysClone, R8
	SVC
	CBZ   R0, child
	MOVD  R0, ret+8(FP)
	RET
child:
	ADD   $crowd_yields, R9, R10
	ADD   $crowd_present, R9, R11
	COUNT(1, R11)
wait:
	ADD   $crowd_gate, R9, R0
	MOVD  $const_futexWait, R1
	MOVD  ZR, R2
	ADD   $crowd_patience, R9, R3
	MOVD  $const_sysFutex, R8
	SVC
	MOVWU crowd_gate(R9), R0
	CBZ   R0, wait
next:
	MOVD  crowd_yields(R9), R0
	MOVD  crowd_limit(R9), R1
	CMP   R1, R0
	BGE   leave
	YIELD
	B     next
leave:
	COUNT(-1, R11)
	MOVD  ZR, R0
	MOVD  $const_sysExit, R8
	SVC
	UNDEF

TEXT ·yieldUntil(SB), NOSPLIT|NOFRAME, $0-16
	MOVD c+0(FP), R9
	MOVD n+8(FP), R11
	ADD  $crowd_yields, R9, R10
next:
	YIELD
	MOVD (R10), R0
	CMP  R11, R0
	BLT  next
	RET
