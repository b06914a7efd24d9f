package main

import "github.com/lagom-os/lagom/image/testdata/handlers"

var provocations = [...]func(){explicit, index, divide, grow, shift, assert, exhaust, exhaustInClosure}

var boxed any = "text"

func explicit() { panic("constant") }
func index()    { numbers[3*one] = 0 }
func divide()   { one /= zero }
func grow()     { numbers = append(numbers, 4) }
func shift()    { one <<= -one }
func assert()   { one = boxed.(int) }

func exhaust() {
	handlers.G.Limit = ^uintptr(0)
	overflow()
}

//go:noinline
func overflow() { say("overflow", "MISSED") }

func exhaustInClosure() {
	where := word
	exhaustIn(func() { say(where, "MISSED") })
}

//go:noinline
func exhaustIn(f func()) {
	handlers.G.Limit = ^uintptr(0)
	f()
}
