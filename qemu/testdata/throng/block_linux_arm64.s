#include "textflag.h"

#define UC_SIGMASK 40
#define USR1_BIT (1<<9)

TEXT ·blockUSR1(SB), NOSPLIT|NOFRAME, $0
	MOVD UC_SIGMASK(R2), R3
	ORR  $USR1_BIT, R3
	MOVD R3, UC_SIGMASK(R2)
	MOVW ·blockers(SB), R3
	ADD  $1, R3
	MOVW R3, ·blockers(SB)
	RET

TEXT ·blockUSR1Address(SB), NOSPLIT, $0-8
	MOVD $·blockUSR1(SB), R0
	MOVD R0, ret+0(FP)
	RET
