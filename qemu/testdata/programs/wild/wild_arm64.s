#include "textflag.h"

TEXT ·callOnStack(SB), NOSPLIT|NOFRAME, $0-16
	MOVD	number+0(FP), R8
	MOVD	stack+8(FP), R0
	MOVD	R0, RSP
	SVC
	UNDEF
