//go:build linux && drills

#include "textflag.h"

#define LOAD(n, r)  MOVUPS (16*n)(AX), r
#define STORE(n, r) MOVUPS r, (16*n)(AX)

#define EACH(do) \
	do(0, X0); do(1, X1); do(2, X2); do(3, X3);     \
	do(4, X4); do(5, X5); do(6, X6); do(7, X7);     \
	do(8, X8); do(9, X9); do(10, X10); do(11, X11); \
	do(12, X12); do(13, X13); do(14, X14); do(15, X15)

TEXT ·holdVectors(SB), NOSPLIT, $0-16
	MOVQ v+0(FP), AX
	MOVQ spins+8(FP), CX
	EACH(LOAD)
spin:
	DECQ CX
	JNE  spin
	EACH(STORE)
	RET

TEXT ·raiseStray(SB), NOSPLIT, $0
	INT $100
	RET
