#include "textflag.h"

TEXT ·start(SB), NOSPLIT, $0
	MOVD $·all(SB), R0
	RET

TEXT ·callsRuntime(SB), NOSPLIT, $0
	WORD $0xffffffff
	CALL runtime·abort(SB) // want `main.callsRuntime calls runtime.abort`
	RET
