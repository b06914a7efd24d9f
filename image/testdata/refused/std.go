package main

import (
	"errors"
	"io/fs"
	"runtime"
	"strconv"
	"syscall"
)

func format()      { text = strconv.Quote(text) }                      // want `calls strconv.\w+\n.*strconv/quote.go:\d+: .* calls runtime\.`
func formatAgain() { text = strconv.Quote(text[1:]) }                  // want `calls strconv.\w+\n`
func inlined()     { failure = errors.New(text) }                      // want `through errors/errors.go:\d+\) calls runtime.(newobject|mallocgc\w+)`
func systemCall()  { syscall.RawSyscall(syscall.SYS_GETPID, 0, 0, 0) } // want `(?s)calls syscall.RawSyscall.*a system call`
func takeAddress() { action = runtime.Gosched }                        // want `(?s)refers to runtime.Gosched.*never started`

var pathError fs.PathError

// Only the interface's method table leads to the method at fault.
func throughItab() { failure = &pathError } // want `(?s)refers to .*PathError\).Error calls runtime.concatstring`

var hooks = []struct{ f func() }{{runtime.GC}}

func useTables() { hooks[number].f() }
