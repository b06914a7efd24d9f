//go:build linux

package main

import (
	"iter"
	"time"
	"unsafe"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/selftest"
)

// options are the settings from the boot line. Of two alike, the later wins.
var options = struct {
	tests      string // "", "on", "off", or names with commas between
	sleepRule  abi.SleepRule
	drill      string
	trace      bool
	fineTimers bool
	wakeEarly  bool
	watchdog   time.Duration
}{watchdog: kernel.DefaultWatchdog}

// bootLine is a copy, since the loader's may lie in free RAM.
var bootLine [1024]byte

// readBootLine sets the options. It must come before anything is printed, since
// it may turn frames on.
func readBootLine(original string) {
	line := unsafe.String(&bootLine[0], copy(bootLine[:], original))
	for word := range split(line, ' ') {
		if word == abi.FramedWord {
			kernel.UseFrames()
			break
		}
	}
	if len(line) < len(original) {
		kernel.Fatalf("the boot line is longer than %d bytes", len(bootLine))
	}
	for word := range split(line, ' ') {
		if word != abi.FramedWord {
			setOption(word)
		}
	}
}

func setOption(word string) {
	key, value := word, ""
	for part := range split(word, '=') {
		key, value = part, word[min(len(part)+1, len(word)):]
		break
	}
	switch {
	case key == "selftest" && value != "":
		options.tests = value
		for name := range split(value, ',') {
			if value != "on" && value != "off" && !selftest.Known(name) {
				kernel.Fatalf("boot line: there is no self-test %s; there are TestEevdf, TestWakeStorm, TestIdleTakesTurns and TestIdleWake", name)
			}
		}
	case key == "sleep" && value == abi.Credit.String():
		options.sleepRule = abi.Credit
	case key == "sleep" && value == abi.Carry.String():
		options.sleepRule = abi.Carry
	case key == "timers" && (value == "fine" || value == "coarse"):
		options.fineTimers = value == "fine"
	case key == "wake" && (value == "early" || value == "due"):
		options.wakeEarly = value == "early"
	case key == "watchdog":
		options.watchdog = watchdogLimit(value)
	case word == abi.TraceWord:
		options.trace = true
	case key == "drill" && hasDrills:
		options.drill = value
	default:
		kernel.Fatalf("boot line: cannot use %s; the words are selftest=on|off|NAME,..., sleep=credit|carry, timers=coarse|fine, wake=due|early, watchdog=SECONDS|off and trace=on", word)
	}
}

// watchdogLimit reads "off", or a whole number of seconds with or without its unit.
func watchdogLimit(value string) (limit time.Duration) {
	const longest = 24 * time.Hour
	if value == "off" {
		return 0
	}
	digits := 0
	for ; digits < len(value) && value[digits]-'0' <= 9 && limit <= longest; digits++ {
		limit = 10*limit + time.Duration(value[digits]-'0')*time.Second
	}
	if unit := value[digits:]; unit != "" && unit != "s" || limit == 0 || limit > longest {
		kernel.Fatalf("boot line: cannot use watchdog=%s; give off, or whole seconds from 1s to 86400s", value)
	}
	return limit
}

func wantsTest(name string) bool {
	for wanted := range split(options.tests, ',') {
		if wanted == name {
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
