#include "textflag.h"

TEXT ·callOnStack(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ	number+0(FP), AX
	MOVQ	stack+8(FP), BX
	MOVQ	BX, SP
	SYSCALL
	UNDEF
