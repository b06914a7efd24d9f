//go:build linux

#include "textflag.h"

#define ROUNDING   $13     // its place in MXCSR
#define ALL_MASKED $0x1f80

TEXT ·rounding(SB), NOSPLIT, $8-8
	STMXCSR (SP)
	MOVL    (SP), AX
	SHRL    ROUNDING, AX
	MOVQ    AX, ret+0(FP)
	RET

TEXT ·setRounding(SB), NOSPLIT, $8-8
	MOVQ    mode+0(FP), AX
	SHLL    ROUNDING, AX
	ORL     ALL_MASKED, AX
	MOVL    AX, (SP)
	LDMXCSR (SP)
	RET

TEXT ·touchBackward(SB), NOSPLIT, $0-8
	MOVQ p+0(FP), AX
	STD
	MOVB (AX), AX
	CLD
	RET
