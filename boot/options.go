//go:build linux

package main

import (
	"iter"
	"time"
	"unsafe"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/console"
	"github.com/lagom-os/lagom/kernel/diag"
	"github.com/lagom-os/lagom/kernel/goruntime"
	"github.com/lagom-os/lagom/kernel/net"
	"github.com/lagom-os/lagom/selftest"
)

// settings are what a boot line says. Of two alike, the later wins.
type settings struct {
	tests     string // "", "on", "off", or names with commas between
	sleepRule abi.SleepRule
	drill     string
	trace     bool
	goRuntime goruntime.Options
	wakeEarly bool
	idlePolls bool
	watchdog  time.Duration
	network   net.Settings

	hostHasDate, stdinIsDevice bool
	trustTSC, noTSCDeadline    bool // for x86-64
}

var options settings

// bootLine is a copy, since the loader's may lie in free RAM.
var bootLine [1024]byte

// readBootLine sets the options. It must come before anything is printed, since
// it may turn frames on.
func readBootLine(original string) {
	line := unsafe.String(&bootLine[0], copy(bootLine[:], original))
	for i, b := range &bootLine { // so that any case will do
		if 'A' <= b && b <= 'Z' {
			bootLine[i] += 'a' - 'A'
		}
	}
	if wantsFrames(line) {
		console.UseFrames()
	}
	if len(line) < len(original) {
		kernel.Fatalf("the boot line is longer than %d bytes", len(bootLine))
	}
	if c := options.read(line); c.format != "" {
		kernel.Fatalf(c.format, c.culprit)
	}
}

func wantsFrames(line string) bool {
	for word := range split(line, ' ') {
		if word == abi.FramedWord {
			return true
		}
	}
	return false
}

// A complaint is a message about a part of the boot line. The zero value is none.
type complaint struct{ format, culprit string }

// read stops at the first word that it cannot use.
func (s *settings) read(line string) (c complaint) {
	*s = settings{watchdog: diag.DefaultWatchdog}
	for word := range split(line, ' ') {
		c = s.set(word)
		if c.format != "" {
			break
		}
	}
	return c
}

func (s *settings) set(word string) complaint {
	equals := 0
	for equals < len(word) && word[equals] != '=' {
		equals++
	}
	key, value := word[:equals], word[min(equals+1, len(word)):]
	switch {
	case word == abi.FramedWord:
	case word == abi.DateWord:
		s.hostHasDate = true
	case word == abi.StdinDeviceWord:
		s.stdinIsDevice = true
	case key == "selftest" && value != "":
		return s.setTests(value)
	case key == "sleep" && value == abi.Credit.String():
		s.sleepRule = abi.Credit
	case key == "sleep" && value == abi.Carry.String():
		s.sleepRule = abi.Carry
	case key == "timers" && (value == "fine" || value == "coarse"):
		s.goRuntime.FineTimers = value == "fine"
	case key == "goruntime" && (value == "on" || value == "readonly" || value == "off"):
		s.goRuntime.ReadOnly, s.goRuntime.Off = value == "readonly", value == "off"
	case key == "wake" && (value == "early" || value == "due"):
		s.wakeEarly = value == "early"
	case key == "idle" && (value == "poll" || value == "halt"):
		s.idlePolls = value == "poll"
	case word == "tsc=reliable":
		s.trustTSC = true
	case word == "lapic=notscdeadline":
		s.noTSCDeadline = true
	case key == "watchdog":
		return s.setWatchdog(value)
	case word == abi.InboundWord:
		s.network.Inbound = true
	case word == abi.RelayWord:
		s.network.Relayed = true
	case word == abi.DHCPWord:
		s.network.DHCP, s.network.IPv4 = true, abi.IPConfig{}
	case key == "ip":
		s.network.DHCP = false
		if !s.network.IPv4.Parse(value) {
			return complaint{"boot line: cannot use %s; give " + abi.IPForms, word}
		}
	case word == abi.TraceWord:
		s.trace = true
	case key == "drill" && hasDrills:
		s.drill = value
	default:
		return complaint{"boot line: cannot use %s; the words are selftest=on|off|NAME,..., sleep=credit|carry, goruntime=on|readonly|off, timers=coarse|fine, wake=due|early, idle=halt|poll, watchdog=SECONDS|off, ip=dhcp|ADDRESS/BITS,..., tsc=reliable, lapic=notscdeadline and trace=on", word}
	}
	return complaint{}
}

func (s *settings) setTests(value string) complaint {
	s.tests = value
	if value == "on" || value == "off" {
		return complaint{}
	}
	culprit := value // if it is all commas
	for name := range split(value, ',') {
		culprit = ""
		if !selftest.Known(name) {
			culprit = name
			break
		}
	}
	if culprit != "" {
		return complaint{"boot line: there is no self-test %s; there are TestEevdf, TestWakeStorm, TestIdleTakesTurns and TestIdleWake", culprit}
	}
	return complaint{}
}

// setWatchdog reads "off", or a whole number of seconds with or without its unit.
func (s *settings) setWatchdog(value string) complaint {
	const longest = 24 * time.Hour
	s.watchdog = 0
	if value == "off" {
		return complaint{}
	}
	digits, limit := 0, time.Duration(0)
	for ; digits < len(value) && value[digits]-'0' <= 9 && limit <= longest; digits++ {
		limit = 10*limit + time.Duration(value[digits]-'0')*time.Second
	}
	if unit := value[digits:]; unit != "" && unit != "s" || limit == 0 || limit > longest {
		return complaint{"boot line: cannot use watchdog=%s; give off, or whole seconds from 1s to 86400s", value}
	}
	s.watchdog = limit
	return complaint{}
}

func wantsTest(name string) bool {
	for wanted := range split(options.tests, ',') {
		if selftest.Names(wanted, name) {
			return true
		}
	}
	return options.tests == "" || options.tests == "on"
}

// split yields the parts of s between separators or control characters, other
// than empty ones.
func split(s string, separator byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		for i := 0; i <= len(s); i++ {
			if i < len(s) && s[i] != separator && s[i] >= ' ' {
				continue
			}
			if i > start && !yield(s[start:i]) {
				return
			}
			start = i + 1
		}
	}
}
