package image

import (
	"regexp"
	"strings"
)

// A treatment says what becomes of a function that the kernel can reach.
type treatment int

const (
	followed   treatment = iota // it runs, and is judged by what it reaches
	shallow                     // it runs, but returns before it calls anything
	dormant                     // it is referred to, but never runs
	redirected                  // a handler of the kernel's runs in its place
	forbidden                   // it needs a started runtime
)

// A rule covers some of the runtime's functions.
type rule struct {
	names     *regexp.Regexp
	treatment treatment
	handler   string // if redirected
	cause     string // if forbidden: what usually makes the compiler call it
}

func named(pattern string) *regexp.Regexp { return regexp.MustCompile(`^runtime\.(` + pattern + `)$`) }

// rules is all that this package knows about the runtime. The first match
// counts. It rests on the runtime's variables keeping their zero values: the
// write barrier is off, and the processor has no optional features.
var rules = []rule{
	{names: named(`(memmove|memclrNoHeapPointers|memequal|cmpstring)(\.abi0)?`), treatment: followed},
	{names: named(`decoderune|typedslicecopy|memclrHasPointers`), treatment: followed},
	{names: named(`bulkBarrierPreWrite`), treatment: shallow},
	{names: named(`gcWriteBarrier\d|wbMove|wbZero|atomicwb`), treatment: dormant},
	{names: named(`deferreturn`), treatment: dormant},       // runs only after a recover
	{names: named(`unreachableMethod`), treatment: dormant}, // stands in for methods that nothing calls

	{names: named(`gopanic`), treatment: redirected, handler: "panicValue"},
	{names: named(`panicBounds`), treatment: redirected, handler: "panicBounds"},
	{names: named(`panicdivide`), treatment: redirected, handler: "panicDivide"},
	{names: named(`growslice\w*`), treatment: redirected, handler: "panicAppend"},
	{names: named(`morestack(_noctxt)?\.abi0`), treatment: redirected, handler: "panicStack"},
	{names: named(`panic[a-z]\w*`), treatment: redirected, handler: "panicOther"},

	forbid(`newobject|mallocgc\w*|moveSlice\w*`, "a value escapes to the heap; go build -gcflags=-m says why"),
	forbid(`makeslice\w*`, "a slice is made on the heap; slice an array instead"),
	forbid(`convT\w*`, "a value is copied to the heap to go into an interface; use a pointer"),
	forbid(`(make)?map\w*|rand`, "maps need the heap"),
	forbid(`\w*chan\w*|select\w*|block`, "channels need Go's scheduler"),
	forbid(`newproc`, "goroutines need Go's scheduler"),
	forbid(`concat\w+`, "joining strings needs the heap"),
	forbid(`slice\w+tostring|stringtoslice\w+|intstring`, "converting to or from a string copies it"),
	forbid(`[ie]faceeq`, "== on interfaces needs the runtime; compare with nil or compare concrete values"),
	forbid(`typeAssert|interfaceSwitch|assertE2I2?`, "converting to an interface type at run time needs the heap; assert a concrete type"),
	forbid(`defer\w+`, "this defer is not open-coded: it is in a loop, or the function has too many defers and returns"),
	forbid(`gorecover`, "a panic in the kernel cannot be recovered"),
	forbid(`print\w+`, "print and println write through Linux"),
	forbid(`.*`, "the runtime is never started"),
}

func forbid(pattern, cause string) rule {
	return rule{names: named(pattern), treatment: forbidden, cause: cause}
}

// rule returns the rule for s. All but the runtime's functions are followed.
func (s *symbol) rule() rule {
	if s.code && s.inRuntime() {
		for _, r := range rules {
			if r.names.MatchString(s.name) {
				return r
			}
		}
	}
	return rule{treatment: followed}
}

func (s *symbol) inRuntime() bool { return strings.HasPrefix(s.name, "runtime.") }
