package main

import (
	"fmt"
	"slices"
	"strings"
)

// A signalNumber is one of Linux's, which are not those of every host.
type signalNumber uint8

const (
	sigCheck  signalNumber = 0 // is not sent: it asks whether one could be
	sigHup    signalNumber = 1
	sigInt    signalNumber = 2
	sigQuit   signalNumber = 3
	sigKill   signalNumber = 9
	sigUsr1   signalNumber = 10
	sigUsr2   signalNumber = 12
	sigTerm   signalNumber = 15
	sigCont   signalNumber = 18
	sigStop   signalNumber = 19
	maxSignal signalNumber = 64
)

// signalNames holds the signals that have names, by number.
var signalNames = []string{
	"0", "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1",
	"SEGV", "USR2", "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP",
	"TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
}

func parseSignal(word string) (signalNumber, error) {
	if strings.Trim(word, "0123456789") == "" {
		return parseInt("signal", word, sigCheck, maxSignal)
	}
	name := strings.TrimPrefix(strings.ToUpper(word), "SIG")
	if i := slices.Index(signalNames, name); i >= 0 {
		return signalNumber(i), nil
	}
	return 0, unknown("signal", word, nearest(name, signalNames[1:]))
}

func (sig signalNumber) String() string {
	if int(sig) >= len(signalNames) {
		return fmt.Sprintf("signal %d", uint8(sig))
	}
	return "SIG" + signalNames[sig]
}

func (sig signalNumber) among(names ...string) bool {
	return int(sig) < len(signalNames) && slices.Contains(names, signalNames[sig])
}

// stops and fatal report what the signal does to a program that does not handle it.
func (sig signalNumber) stops() bool { return sig.among("STOP", "TSTP", "TTIN", "TTOU") }

func (sig signalNumber) fatal() bool {
	return !sig.stops() && !sig.among("0", "CHLD", "CONT", "URG", "WINCH")
}
