#include "go_asm.h"
#include "textflag.h"

#define SYS_rt_sigreturn 15
#define SYS_clone 56
#define SYS_exit 60
#define SYS_exit_group 231

DATA ·landmarks+0(SB)/8, $runtime·text(SB)
DATA ·landmarks+8(SB)/8, $runtime·noptrdata(SB)
DATA ·landmarks+16(SB)/8, $runtime·end(SB)
DATA ·landmarks+24(SB)/8, $onSignal<>(SB)
DATA ·landmarks+32(SB)/8, $onFault<>(SB)
DATA ·landmarks+40(SB)/8, $restorer<>(SB)
GLOBL ·landmarks(SB), NOPTR, $48

// Compiled code finds g just below the thread pointer.
DATA threadLocal<>(SB)/8, $·goroutine(SB)
GLOBL threadLocal<>(SB), NOPTR, $16

#define SET_G MOVQ $const_setFS, DI; LEAQ threadLocal<>+8(SB), SI; MOVQ $const_sysArchPrctl, AX; SYSCALL

TEXT ·start(SB), NOSPLIT|NOFRAME, $0
	SET_G
	MOVQ	SP, AX
	SUBQ	$16, SP
	MOVQ	AX, (SP)
	CALL	·run(SB)
	UNDEF

TEXT ·trap(SB), NOSPLIT|NOFRAME, $0-32
	MOVQ	number+0(FP), BX
	MOVQ	a+8(FP), AX
	MOVQ	recruit+16(FP), R12
	MOVQ	0(AX), DI
	MOVQ	8(AX), SI
	MOVQ	16(AX), DX
	MOVQ	24(AX), R10
	MOVQ	32(AX), R8
	MOVQ	40(AX), R9
	MOVQ	BX, AX
	SYSCALL
	CMPQ	BX, $SYS_clone
	JNE	returned
	TESTQ	AX, AX
	JNE	returned
	JMP	newThread<>(SB)
returned:
	MOVQ	AX, ret+24(FP)
	CMPQ	BX, $const_sysArchPrctl
	JNE	done
	SET_G
done:
	RET

// newThread has its monkey in R12, and no stack that it can trust.
TEXT newThread<>(SB), NOSPLIT|NOFRAME, $0
	TESTQ	R12, R12
	JEQ	exit
	LEAQ	(monkey_state-16)(R12), SP
	SET_G
	MOVQ	R12, (SP)
	CALL	·work(SB)
exit:
	MOVQ	$SYS_exit, AX
	SYSCALL
	UNDEF

TEXT ·sigreturn(SB), NOSPLIT|NOFRAME, $0-24
	MOVQ	frame+0(FP), AX
	MOVQ	sp+8(FP), BX
	MOVQ	pc+16(FP), CX
	LEAQ	resume<>(SB), DX
	MOVQ	DX, (CX)
	LEAQ	-8(SP), DX
	MOVQ	DX, (BX)
	MOVQ	AX, SP
	JMP	restorer<>(SB)

// resume returns to sigreturn's caller, with no flag set.
TEXT resume<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ	$0, (SP)
	BYTE	$0x9d // POPFQ, which the assembler would want a push for
	RET

TEXT onSignal<>(SB), NOSPLIT|NOFRAME, $0
	RET

TEXT restorer<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ	$SYS_rt_sigreturn, AX
	SYSCALL
	UNDEF

TEXT onFault<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ	$const_faulted, DI
	MOVQ	$SYS_exit_group, AX
	SYSCALL
	UNDEF

TEXT ·clock(SB), NOSPLIT|NOFRAME, $0-8
	RDTSC
	SHLQ	$32, DX
	ORQ	DX, AX
	MOVQ	AX, ret+0(FP)
	RET
