#include "textflag.h"

#define EACH_X(op) \
	op(0, X0); op(1, X1); op(2, X2); op(3, X3); op(4, X4); op(5, X5); op(6, X6); op(7, X7); \
	op(8, X8); op(9, X9); op(10, X10); op(11, X11); op(12, X12); op(13, X13); op(14, X14); op(15, X15)
#define EACH_Y(op) \
	op(0, Y0); op(1, Y1); op(2, Y2); op(3, Y3); op(4, Y4); op(5, Y5); op(6, Y6); op(7, Y7); \
	op(8, Y8); op(9, Y9); op(10, Y10); op(11, Y11); op(12, Y12); op(13, Y13); op(14, Y14); op(15, Y15)

#define LOAD_X(i, r) MOVOU (32*i)(SI), r
#define STORE_X(i, r) MOVOU r, (32*i)(DI)
#define WIPE_X(i, r) PXOR r, r
#define LOAD_Y(i, r) VMOVDQU (32*i)(SI), r
#define STORE_Y(i, r) VMOVDQU r, (32*i)(DI)

TEXT ·holdVectors(SB), NOSPLIT, $0-24
	MOVQ	in+0(FP), SI
	MOVQ	out+8(FP), DI
	MOVQ	count+16(FP), CX
	CMPB	·hasAVX(SB), $0
	JNE	wide
	EACH_X(LOAD_X)
narrowLoop:
	DECQ	CX
	JNZ	narrowLoop
	EACH_X(STORE_X)
	RET
wide:
	EACH_Y(LOAD_Y)
wideLoop:
	DECQ	CX
	JNZ	wideLoop
	EACH_Y(STORE_Y)
	VZEROUPPER
	RET

TEXT wipe<>(SB), NOSPLIT|NOFRAME, $0
	EACH_X(WIPE_X)
	CMPB	·hasAVX(SB), $0
	JEQ	done
	VZEROALL
done:
	RET

TEXT ·vectorWiper(SB), NOSPLIT, $0-8
	LEAQ	wipe<>(SB), AX
	MOVQ	AX, ret+0(FP)
	RET

TEXT ·divide(SB), NOSPLIT, $0-16
	MOVQ	$1, AX
	CQO
	IDIVQ	by+0(FP)
	MOVQ	AX, ret+8(FP)
	RET
