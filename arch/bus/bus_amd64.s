#include "textflag.h"

TEXT ·load32(SB), NOSPLIT, $0-12
	MOVQ r+0(FP), AX
	MOVL (AX), AX
	MOVL AX, ret+8(FP)
	RET

TEXT ·store32(SB), NOSPLIT, $0-12
	MOVQ r+0(FP), AX
	MOVL value+8(FP), BX
	MOVL BX, (AX)
	RET

TEXT ·load16(SB), NOSPLIT, $0-10
	MOVQ r+0(FP), AX
	MOVW (AX), AX
	MOVW AX, ret+8(FP)
	RET

TEXT ·store16(SB), NOSPLIT, $0-10
	MOVQ r+0(FP), AX
	MOVW value+8(FP), BX
	MOVW BX, (AX)
	RET

TEXT ·load8(SB), NOSPLIT, $0-9
	MOVQ r+0(FP), AX
	MOVB (AX), AX
	MOVB AX, ret+8(FP)
	RET

TEXT ·store8(SB), NOSPLIT, $0-9
	MOVQ r+0(FP), AX
	MOVB value+8(FP), BX
	MOVB BX, (AX)
	RET

TEXT ·In8(SB), NOSPLIT, $0-9
	MOVW p+0(FP), DX
	INB
	MOVB AX, ret+8(FP)
	RET

TEXT ·In32(SB), NOSPLIT, $0-12
	MOVW p+0(FP), DX
	INL
	MOVL AX, ret+8(FP)
	RET

TEXT ·Out8(SB), NOSPLIT, $0-3
	MOVW p+0(FP), DX
	MOVB value+2(FP), AX
	OUTB
	RET

TEXT ·Out16(SB), NOSPLIT, $0-4
	MOVW p+0(FP), DX
	MOVW value+2(FP), AX
	OUTW
	RET

TEXT ·Out32(SB), NOSPLIT, $0-8
	MOVW p+0(FP), DX
	MOVL value+4(FP), AX
	OUTL
	RET

TEXT ·ReadMSR(SB), NOSPLIT, $0-16
	MOVL register+0(FP), CX
	RDMSR
	SHLQ $32, DX
	ORQ  DX, AX
	MOVQ AX, ret+8(FP)
	RET

TEXT ·WriteMSR(SB), NOSPLIT, $0-16
	MOVL register+0(FP), CX
	MOVQ value+8(FP), AX
	MOVQ AX, DX
	SHRQ $32, DX
	WRMSR
	RET
