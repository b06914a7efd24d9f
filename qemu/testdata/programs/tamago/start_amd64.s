#include "go_asm.h"
#include "textflag.h"

#define SYS_write 1
#define SYS_mmap 9
#define SYS_exit 60
#define SYS_arch_prctl 158
#define SYS_clock_gettime 228
#define SYS_getrandom 318

#define EXPECT(call, result) MOVQ $call, AX; SYSCALL; CMPQ AX, $result; JNE failed

TEXT ·start(SB), NOSPLIT|NOFRAME, $0
	MOVQ	$const_memoryStart, DI
	MOVQ	$const_memorySize, SI
	MOVQ	$3, DX // PROT_READ|PROT_WRITE
	MOVQ	$0x22, R10 // MAP_PRIVATE|MAP_ANONYMOUS
	MOVQ	$0, R8
	MOVQ	$0, R9
	MOVQ	$SYS_mmap, AX
	SYSCALL
	MOVQ	$(const_memoryStart+const_memorySize-report__size), BX
	MOVQ	BX, SP

	// The thread pointer leads to the exit status.
	MOVQ	$const_memoryStart, SI
	MOVQ	$const_success, (SI)
	MOVQ	$0x1002, DI // ARCH_SET_FS
	EXPECT(SYS_arch_prctl, 0)

	CALL	·sys_clock_gettime(SB)
	CMPQ	AX, $0
	JNE	failed

	LEAQ	report_random(BX), DI
	MOVQ	$16, SI
	MOVQ	$0, DX
	EXPECT(SYS_getrandom, 16)

	MOVQ	$1, DI
	MOVQ	BX, SI
	MOVQ	$1, DX
	ADDQ	$report__size, BX
print:
	EXPECT(SYS_write, 1)
	INCQ	SI
	CMPQ	SI, BX
	JNE	print

	MOVQ	0(FS), DI
	JMP	exit
failed:
	MOVQ	$const_failure, DI
exit:
	MOVQ	$SYS_exit, AX
	SYSCALL
	UNDEF

// It fills the timespec at BX, and leaves the call's result in AX.
TEXT ·sys_clock_gettime(SB), NOSPLIT|NOFRAME, $0
	MOVQ	$0, DI // CLOCK_REALTIME
	MOVQ	BX, SI
	MOVQ	$SYS_clock_gettime, AX
	SYSCALL
	RET
