//go:build linux

#include "go_asm.h"
#include "textflag.h"

#define SYS_clock_gettime 113
#define SYS_rt_sigreturn  139

// clock_gettime(clock R0, time R1), by C's convention, and then the return from
// a signal handler. They run in user mode, from a copy, so constants are built
// by hand where the assembler might use a literal pool.
TEXT clockGettime<>(SB), NOSPLIT|NOFRAME, $0
	CMPW  $const_monotonicClock, R0
	BHI   ask
	ADR   0(PC), R2
	AND   $~4095, R2 // the start of the page
	ISB   $15
	MRS   CNTVCT_EL0, R3
	LDP   vdsoImage_origin(R2), (R4, R5)
	SUB   R4, R3
	UMULH R5, R3, R4
	MUL   R5, R3
	EXTR  $32, R3, R4, R3
	CBNZW R0, split
	MOVD  vdsoImage_bootTime(R2), R4
	ADD   R4, R3
split:
	MOVZ  $(1000000000&0xffff), R4
	MOVK  $(1000000000&0xffff0000), R4
	UDIV  R4, R3, R5
	MSUB  R4, R3, R5, R3
	STP   (R5, R3), (R1)
	MOVD  ZR, R0
	RET
ask:
	MOVD  $SYS_clock_gettime, R8
	SVC
	RET

	PCALIGN $const_vdsoSigreturnOffset
	MOVD  $SYS_rt_sigreturn, R8
	SVC
	PCALIGN $256

DATA  ·vdsoCode(SB)/8, $clockGettime<>(SB)
GLOBL ·vdsoCode(SB), RODATA, $8
