#include "go_asm.h"
#include "textflag.h"

#define SYS_write 64
#define SYS_exit 93
#define SYS_clock_gettime 113
#define SYS_mmap 222
#define SYS_getrandom 278

#define EXPECT(call, result) MOVD $call, R8; SVC; CMP $result, R0; BNE failed

TEXT ·start(SB), NOSPLIT|NOFRAME, $0
	MOVD	$const_memoryStart, R0
	MOVD	$const_memorySize, R1
	MOVD	$3, R2 // PROT_READ|PROT_WRITE
	MOVD	$0x22, R3 // MAP_PRIVATE|MAP_ANONYMOUS
	MOVD	$0, R4
	MOVD	$0, R5
	MOVD	$SYS_mmap, R8
	SVC
	MOVD	$(const_memoryStart+const_memorySize-report__size), R19
	MOVD	R19, RSP

	BL	·sys_clock_gettime(SB)
	CBNZ	R0, failed

	ADD	$report_random, R19, R0
	MOVD	$16, R1
	MOVD	$0, R2
	EXPECT(SYS_getrandom, 16)

	MOVD	R19, R1
	MOVD	$1, R2
	ADD	$report__size, R19
print:
	MOVD	$1, R0
	EXPECT(SYS_write, 1)
	ADD	$1, R1
	CMP	R19, R1
	BNE	print

	MOVD	$const_success, R0
	B	exit
failed:
	MOVD	$const_failure, R0
exit:
	MOVD	$SYS_exit, R8
	SVC
	UNDEF

// It fills the timespec at R19, and leaves the call's result in R0.
TEXT ·sys_clock_gettime(SB), NOSPLIT|NOFRAME, $0
	MOVD	$0, R0 // CLOCK_REALTIME
	MOVD	R19, R1
	MOVD	$SYS_clock_gettime, R8
	SVC
	RET
