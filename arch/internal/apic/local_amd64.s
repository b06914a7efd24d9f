#include "textflag.h"

TEXT ·fence(SB), NOSPLIT, $0
	MFENCE
	LFENCE
	RET
