#include "textflag.h"

#define LIKE_A_STORE WORD $0x889ffd6a // STLRW R10, (R11)

TEXT ·widths(SB), NOSPLIT|NOFRAME, $0
	STLRB R1, (R2)
	STLRH R3, (R4)
	STLRW ZR, (R5)
	STLR  R30, (RSP)
	RET

TEXT ·literal(SB), NOSPLIT|NOFRAME, $0
	WORD $0x58000040 // LDR R0, 2(PC)
	BL   ·widths(SB) // which, for all that the reader knows, may return
	LIKE_A_STORE
	LIKE_A_STORE
	RET

TEXT ·table(SB), NOSPLIT|NOFRAME, $0
	ADR   words, R1
	MOVWU (R1)(R0<<2), R0
	JMP   (R2)

words:
	LIKE_A_STORE
	LIKE_A_STORE
	RET

TEXT ·unreachable(SB), NOSPLIT|NOFRAME, $0
	RET
	LIKE_A_STORE
	RET

TEXT ·onlyData(SB), NOSPLIT|NOFRAME, $0
	LIKE_A_STORE
	LIKE_A_STORE
