#include "textflag.h"

TEXT ·load32(SB), NOSPLIT, $0-12
	MOVD  r+0(FP), R0
	MOVWU (R0), R0
	MOVW  R0, ret+8(FP)
	RET

TEXT ·store32(SB), NOSPLIT, $0-12
	MOVD  r+0(FP), R0
	MOVWU value+8(FP), R1
	MOVW  R1, (R0)
	RET

TEXT ·load16(SB), NOSPLIT, $0-10
	MOVD  r+0(FP), R0
	MOVHU (R0), R0
	MOVH  R0, ret+8(FP)
	RET

TEXT ·store16(SB), NOSPLIT, $0-10
	MOVD  r+0(FP), R0
	MOVHU value+8(FP), R1
	MOVH  R1, (R0)
	RET

TEXT ·load8(SB), NOSPLIT, $0-9
	MOVD  r+0(FP), R0
	MOVBU (R0), R0
	MOVB  R0, ret+8(FP)
	RET

TEXT ·store8(SB), NOSPLIT, $0-9
	MOVD  r+0(FP), R0
	MOVBU value+8(FP), R1
	MOVB  R1, (R0)
	RET

TEXT ·load64(SB), NOSPLIT, $0-16
	MOVD r+0(FP), R0
	MOVD (R0), R0
	MOVD R0, ret+8(FP)
	RET

TEXT ·store64(SB), NOSPLIT, $0-16
	MOVD r+0(FP), R0
	MOVD value+8(FP), R1
	MOVD R1, (R0)
	RET
