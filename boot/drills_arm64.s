//go:build linux && drills

#include "textflag.h"

#define LOAD(a, b, c, d)  VLD1.P 64(R0), [a.B16, b.B16, c.B16, d.B16]
#define STORE(a, b, c, d) VST1.P [a.B16, b.B16, c.B16, d.B16], 64(R0)

#define EACH(do) \
	do(V0, V1, V2, V3); do(V4, V5, V6, V7);         \
	do(V8, V9, V10, V11); do(V12, V13, V14, V15);   \
	do(V16, V17, V18, V19); do(V20, V21, V22, V23); \
	do(V24, V25, V26, V27); do(V28, V29, V30, V31)

TEXT ·holdVectors(SB), NOSPLIT, $0-16
	MOVD v+0(FP), R0
	MOVD spins+8(FP), R1
	EACH(LOAD)
spin:
	SUB  $1, R1
	CBNZ R1, spin
	MOVD v+0(FP), R0
	EACH(STORE)
	RET
