#include "textflag.h"

#define EACH_FOUR(op) \
	op(V0.B16, V1.B16, V2.B16, V3.B16); \
	op(V4.B16, V5.B16, V6.B16, V7.B16); \
	op(V8.B16, V9.B16, V10.B16, V11.B16); \
	op(V12.B16, V13.B16, V14.B16, V15.B16); \
	op(V16.B16, V17.B16, V18.B16, V19.B16); \
	op(V20.B16, V21.B16, V22.B16, V23.B16); \
	op(V24.B16, V25.B16, V26.B16, V27.B16); \
	op(V28.B16, V29.B16, V30.B16, V31.B16)

#define LOAD(a, b, c, d) VLD1.P 64(R0), [a, b, c, d]
#define STORE(a, b, c, d) VST1.P [a, b, c, d], 64(R1)
#define WIPE(a, b, c, d) VEOR a, a, a; VEOR b, b, b; VEOR c, c, c; VEOR d, d, d

TEXT ·holdVectors(SB), NOSPLIT, $0-24
	MOVD	in+0(FP), R0
	MOVD	out+8(FP), R1
	MOVD	count+16(FP), R2
	EACH_FOUR(LOAD)
loop:
	SUB	$1, R2
	CBNZ	R2, loop
	EACH_FOUR(STORE)
	RET

TEXT wipe<>(SB), NOSPLIT|NOFRAME, $0
	EACH_FOUR(WIPE)
	RET

TEXT ·vectorWiper(SB), NOSPLIT, $0-8
	MOVD	$wipe<>(SB), R0
	MOVD	R0, ret+0(FP)
	RET
