#include "go_asm.h"
#include "textflag.h"

#define SYS_exit 93
#define SYS_exit_group 94
#define SYS_rt_sigreturn 139
#define SYS_clone 220

DATA ·landmarks+0(SB)/8, $runtime·text(SB)
DATA ·landmarks+8(SB)/8, $runtime·noptrdata(SB)
DATA ·landmarks+16(SB)/8, $runtime·end(SB)
DATA ·landmarks+24(SB)/8, $onSignal<>(SB)
DATA ·landmarks+32(SB)/8, $onFault<>(SB)
DATA ·landmarks+40(SB)/8, $restorer<>(SB)
GLOBL ·landmarks(SB), NOPTR, $48

TEXT ·start(SB), NOSPLIT|NOFRAME, $0
	MOVD	$·goroutine(SB), g
	MOVD	RSP, R0
	SUB	$32, RSP
	MOVD	R0, 8(RSP)
	CALL	·run(SB)
	UNDEF

TEXT ·trap(SB), NOSPLIT|NOFRAME, $0-32
	MOVD	number+0(FP), R8
	MOVD	a+8(FP), R6
	MOVD	recruit+16(FP), R19
	LDP	0(R6), (R0, R1)
	LDP	16(R6), (R2, R3)
	LDP	32(R6), (R4, R5)
	SVC
	CMP	$SYS_clone, R8
	BNE	returned
	CBNZ	R0, returned
	JMP	newThread<>(SB)
returned:
	MOVD	R0, ret+24(FP)
	RET

// newThread has its monkey in R19, and no stack that it can trust.
TEXT newThread<>(SB), NOSPLIT|NOFRAME, $0
	CBZ	R19, exit
	ADD	$(monkey_state-32), R19, R0
	MOVD	R0, RSP
	MOVD	R19, 8(RSP)
	CALL	·work(SB)
exit:
	MOVD	$SYS_exit, R8
	SVC
	UNDEF

TEXT ·sigreturn(SB), NOSPLIT|NOFRAME, $0-24
	MOVD	frame+0(FP), R0
	MOVD	sp+8(FP), R1
	MOVD	pc+16(FP), R2
	MOVD	$resume<>(SB), R3
	MOVD	R3, (R2)
	SUB	$32, RSP, R3
	MOVD	R30, (R3)
	MOVD	R3, (R1)
	MOVD	R0, RSP
	JMP	restorer<>(SB)

// resume returns to sigreturn's caller.
TEXT resume<>(SB), NOSPLIT|NOFRAME, $0
	MOVD	(RSP), R30
	ADD	$32, RSP
	MOVD	$·goroutine(SB), g
	RET

TEXT onSignal<>(SB), NOSPLIT|NOFRAME, $0
	RET

TEXT restorer<>(SB), NOSPLIT|NOFRAME, $0
	MOVD	$SYS_rt_sigreturn, R8
	SVC
	UNDEF

TEXT onFault<>(SB), NOSPLIT|NOFRAME, $0
	MOVD	$const_faulted, R0
	MOVD	$SYS_exit_group, R8
	SVC
	UNDEF

TEXT ·clock(SB), NOSPLIT|NOFRAME, $0-8
	MRS	CNTVCT_EL0, R0
	MOVD	R0, ret+0(FP)
	RET
