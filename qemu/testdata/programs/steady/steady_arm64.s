//go:build linux

#include "textflag.h"

#define ROUNDING $22 // its place in FPCR

TEXT ·rounding(SB), NOSPLIT, $0-8
	MRS  FPCR, R0
	LSR  ROUNDING, R0
	MOVD R0, ret+0(FP)
	RET

TEXT ·setRounding(SB), NOSPLIT, $0-8
	MOVD mode+0(FP), R0
	LSL  ROUNDING, R0
	MSR  R0, FPCR
	RET
