#include "textflag.h"

#define BASE   0xffffffff80200000
#define LEVEL1 0x44000000 // two pages of free memory
#define LEVEL2 0x44001000
#define NORMAL 0x405      // a block of MAIR's second type, accessed
#define DEVICE 0x401

// start is entered at EL1 with the MMU off. One table serves both halves of
// the address space: it maps virt's devices and memory in place, and the
// image's first 4 MiB at BASE.
TEXT ·start(SB), NOSPLIT|NOFRAME, $0
	MOVD $LEVEL1, R1
	MOVD $DEVICE, R0
	MOVD R0, (R1)
	MOVD $(0x40000000|NORMAL), R0
	MOVD R0, 8(R1)
	MOVD $(LEVEL2|3), R0
	MOVD R0, (510*8)(R1)
	MOVD $·start(SB), R0
	AND  $~0x1fffff, R0
	ADD  $NORMAL, R0
	MOVD R0, (LEVEL2-LEVEL1+8)(R1)
	ADD  $0x200000, R0
	MOVD R0, (LEVEL2-LEVEL1+16)(R1)
	MSR  R1, TTBR0_EL1
	MSR  R1, TTBR1_EL1
	MOVD $0xff00, R0
	MSR  R0, MAIR_EL1
	MOVD $0x80190019, R0 // 39-bit halves, 4 KiB pages
	WORD $0xd5182040     // MSR R0, TCR_EL1
	MOVD $(3<<20), R0    // FPEN
	MSR  R0, CPACR_EL1
	TLBI VMALLE1
	MOVD $0x30d01805, R0 // MMU and caches on
	MSR  R0, SCTLR_EL1
	ISB  $15
	MOVD $enter<>(SB), R0
	AND  $0x1fffff, R0
	MOVD $BASE, R1
	ADD  R1, R0
	JMP  (R0)

TEXT enter<>(SB), NOSPLIT|NOFRAME, $0
	MOVD $·stack+65520(SB), R0
	MOVD R0, RSP
	MOVD ·g0(SB), g
	CALL ·run(SB)

TEXT ·putByte(SB), NOSPLIT, $0-1
	MOVBU b+0(FP), R0
	MOVD  $0x09000000, R1 // the PL011
	MOVB  R0, (R1)
	RET

TEXT ·powerOff(SB), NOSPLIT, $0
	MOVD $0x84000008, R0 // PSCI's SYSTEM_OFF
	HVC

TEXT ·imageBase(SB), NOSPLIT, $0-8
	MOVD $BASE, R0
	MOVD R0, ret+0(FP)
	RET

	// Never run: the check must let these pass.
	MRS  FPCR, R0
	WORD $0xffffffff // no instruction
	SVC
