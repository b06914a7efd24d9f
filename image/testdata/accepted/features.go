package main

import (
	"cmp"
	"encoding/binary"
	"errors"
	"iter"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"
)

var features = [...]struct {
	name  string
	works func() bool
}{
	{"interfaces", interfaces},
	{"func values", funcValues},
	{"generics", generics},
	{"defer", deferred},
	{"memory", memory},
	{"strings", text},
	{"atomics", atomics},
	{"bits", wideArithmetic},
	{"large frames", largeFrame},
}

// Variables keep the compiler from working out the answers.
var (
	zero, one = 0, 1
	word      = "lagom är bäst"
	numbers   = []int{3, 1, 2}
)

type node struct {
	next *node
	wait time.Duration
}

func (n *node) Error() string { return "node" }

var (
	nodes    [8]node
	failures = []error{errors.New("static"), &nodes[0]}
)

func interfaces() bool {
	switch failures[one].(type) {
	case *node:
		return failures[zero].Error() == "static" && failures[one].Error() == "node"
	}
	return false
}

// Nothing calls these functions directly. One is found through code, one
// through a variable, and one through data that has no name.
var (
	inCode   func(uint64) int
	inData   = bits.Reverse8
	inNested = []*struct{ f func(rune) int }{{nil}, {utf8.RuneLen}}
)

//go:noinline
func setInCode() { inCode = bits.Len64 }

func funcValues() bool {
	setInCode()
	return inCode(8) == 4 && inData(1) == 0x80 && inNested[one].f('ä') == 2
}

func each[T any](s []T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, v := range s {
			if !yield(v) {
				return
			}
		}
	}
}

func generics() bool {
	slices.SortFunc(numbers, cmp.Compare[int])
	digits := 0
	for n := range each(numbers) {
		digits = 10*digits + n
	}
	i, found := slices.BinarySearch(numbers, 3)
	return digits == 123 && found && i == 2
}

func deferred() (ran bool) {
	defer func() { ran = true }()
	return false
}

var buffer [16]byte

// On arm64 the offset of last is a constant placed among the code.
var huge *struct {
	_    [20 << 20]byte
	last uint8
}

func memory() bool {
	if huge != nil {
		return huge.last == 0
	}
	nodes[0] = node{&nodes[1], time.Second}
	copy(nodes[one:], nodes[:one])
	clear(nodes[:one])
	b := binary.BigEndian.AppendUint16(buffer[:zero], 0x0102)
	return nodes[0].next == nil && nodes[1].wait.Milliseconds() == 1000 && binary.LittleEndian.Uint16(b) == 0x0201
}

func text() bool {
	runes := 0
	for range word {
		runes++
	}
	return runes == 13 && word > word[:one] && word[:one] != word[one:2] && strings.IndexByte(word, ' ') == 5
}

var (
	counter atomic.Int64
	head    atomic.Pointer[node]
)

func atomics() bool {
	head.Store(&nodes[0])
	counter.Or(4)
	return counter.Add(1) == 5 && counter.CompareAndSwap(5, 6) && counter.Swap(0) == 6 &&
		head.CompareAndSwap(&nodes[0], &nodes[1]) && head.Swap(nil) == &nodes[1]
}

func wideArithmetic() bool {
	hi, lo := bits.Mul64(1<<63, uint64(6*one))
	quotient, _ := bits.Div64(hi, lo, uint64(12*one))
	return quotient == 1<<62 && bits.OnesCount64(quotient) == 1
}

func largeFrame() bool {
	var frame [1024]byte
	return copy(frame[one:], word) == len(word) && frame[one] == 'l'
}
