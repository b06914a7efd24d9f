#include "textflag.h"

// The firmware keeps R19 to R29, and so g.
TEXT ·call(SB), NOSPLIT, $16-56
	MOVD s+0(FP), R5
	MOVD a+8(FP), R0
	MOVD b+16(FP), R1
	MOVD c+24(FP), R2
	MOVD d+32(FP), R3
	MOVD e+40(FP), R4
	BL   (R5)
	MOVD R0, ret+48(FP)
	RET
