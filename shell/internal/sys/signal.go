package sys

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/shell/internal/parse"
)

// A Signal is one of Linux's, which are not those of every host.
type Signal uint8

const (
	SigCheck  Signal = 0 // is not sent: it asks whether one could be
	SigHup    Signal = 1
	SigInt    Signal = 2
	SigQuit   Signal = 3
	SigKill   Signal = 9
	SigUsr1   Signal = 10
	SigUsr2   Signal = 12
	SigPipe   Signal = 13
	SigTerm   Signal = 15
	SigCont   Signal = 18
	SigStop   Signal = 19
	maxSignal Signal = 64
)

// signalNames holds the signals that have names, by number.
var signalNames = []string{
	"0", "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1",
	"SEGV", "USR2", "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP",
	"TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
}

// ParseSignal takes a number, or a name in any case, with or without SIG.
func ParseSignal(word string) (Signal, error) {
	if strings.Trim(word, "0123456789") == "" {
		return parse.Int("signal", word, SigCheck, maxSignal)
	}
	name := strings.TrimPrefix(strings.ToUpper(word), "SIG")
	if i := slices.Index(signalNames, name); i >= 0 {
		return Signal(i), nil
	}
	return 0, parse.Unknown("signal", word, parse.Nearest(name, signalNames[1:]))
}

func (sig Signal) String() string {
	if int(sig) >= len(signalNames) {
		return fmt.Sprintf("signal %d", uint8(sig))
	}
	return "SIG" + signalNames[sig]
}

func (sig Signal) among(names ...string) bool {
	return int(sig) < len(signalNames) && slices.Contains(names, signalNames[sig])
}

// Stops reports whether the signal stops a program that does not handle it.
func (sig Signal) Stops() bool { return sig.among("STOP", "TSTP", "TTIN", "TTOU") }

// Fatal reports whether the signal ends a program that does not handle it.
func (sig Signal) Fatal() bool {
	return !sig.Stops() && !sig.among("0", "CHLD", "CONT", "URG", "WINCH")
}
