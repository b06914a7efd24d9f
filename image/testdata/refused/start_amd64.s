#include "textflag.h"

TEXT ·start(SB), NOSPLIT, $0
	LEAQ ·all(SB), AX
	RET

// The call hides behind bytes that lead a linear disassembly astray.
TEXT ·callsRuntime(SB), NOSPLIT, $0
	BYTE $0x48; BYTE $0xb8
	CALL runtime·abort(SB) // want `main.callsRuntime calls runtime.abort`
	RET
