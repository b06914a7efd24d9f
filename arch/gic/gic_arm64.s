#include "go_asm.h"
#include "textflag.h"

#define SY    $15
#define ISHST $10

TEXT ·InitCPU(SB), NOSPLIT, $0
	MRS  ICC_SRE_EL1, R0
	ORR  $1, R0            // SRE: use system registers
	MSR  R0, ICC_SRE_EL1
	ISB  SY
	MOVD $0xff, R0         // mask no priority
	MSR  R0, ICC_PMR_EL1
	MSR  ZR, ICC_CTLR_EL1  // EOImode 0: ending an interrupt also deactivates it
	MOVD $1, R0
	MSR  R0, ICC_IGRPEN1_EL1
	ISB  SY
	RET

TEXT ·Accept(SB), NOSPLIT, $0-4
	MRS  ICC_IAR1_EL1, R0
	DSB  SY
	CMP  $const_Spurious, R0
	BHS  2(PC)
	MSR  R0, ICC_EOIR1_EL1
	MOVW R0, ret+0(FP)
	RET

TEXT ·generate(SB), NOSPLIT, $0-8
	MOVD command+0(FP), R0
	DSB  ISHST             // the receiver must see what it is interrupted for
	MSR  R0, ICC_SGI1R_EL1
	ISB  SY
	RET
