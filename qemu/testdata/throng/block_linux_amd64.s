#include "textflag.h"

#define UC_SIGMASK 296
#define USR1_BIT (1<<9)

TEXT ·blockUSR1(SB), NOSPLIT|NOFRAME, $0
	ORQ  $USR1_BIT, UC_SIGMASK(DX)
	INCL ·blockers(SB)
	RET

TEXT ·blockUSR1Address(SB), NOSPLIT, $0-8
	LEAQ ·blockUSR1(SB), AX
	MOVQ AX, ret+0(FP)
	RET
