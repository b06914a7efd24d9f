//go:build linux

#include "go_asm.h"
#include "textflag.h"

#define SYS_clock_gettime 228

// clock_gettime(clock DI, time SI), by C's convention. It runs in user mode,
// from a copy.
TEXT clockGettime<>(SB), NOSPLIT|NOFRAME, $0
	CMPL  DI, $const_monotonicClock
	JHI   ask
	MOVQ  $const_vdsoAddress, R8
	LFENCE
	RDTSC
	SHLQ  $32, DX
	ORQ   DX, AX
	SUBQ  vdsoImage_origin(R8), AX
	MULQ  vdsoImage_scale(R8)
	SHRQ  $32, DX, AX
	CMPL  DI, $const_wallClock
	JNE   2(PC)
	ADDQ  vdsoImage_bootTime(R8), AX
	XORL  DX, DX
	MOVL  $1000000000, CX
	DIVQ  CX
	MOVQ  AX, 0(SI)
	MOVQ  DX, 8(SI)
	XORL  AX, AX
	RET
ask:
	MOVL  $SYS_clock_gettime, AX
	SYSCALL
	RET
	PCALIGN $256

DATA  ·vdsoCode(SB)/8, $clockGettime<>(SB)
GLOBL ·vdsoCode(SB), RODATA, $8
