#include "textflag.h"

TEXT ·storeByte(SB), NOSPLIT, $0-8
	MOVD  p+0(FP), R0
	MOVD  $1, R1
	STLRB R1, (R0)
	RET

TEXT ·storeHalf(SB), NOSPLIT, $0-8
	MOVD  p+0(FP), R0
	MOVD  $1, R1
	STLRH R1, (R0)
	RET

TEXT ·storeAndConstant(SB), NOSPLIT, $0-16
	MOVD $·storeByte(SB), R0
	MOVD R0, code+0(FP)
	ADR  word, R0
	MOVD R0, constant+8(FP)
	RET

word:
	WORD $0x089ffc01 // STLRB R1, (R0)
	RET
