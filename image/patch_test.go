package image

import (
	"bytes"
	"slices"
	"testing"
)

func TestPanicsJumpToTheirHandlers(t *testing.T) {
	onBothPorts(t, func(t *testing.T, arch Arch) {
		g := patched(t, arch)
		for from, to := range map[string]string{
			"gopanic":               "panicValue",
			"panicBounds":           "panicBounds",
			"panicdivide":           "panicDivide",
			"growslice":             "panicAppend",
			"morestack.abi0":        "panicStack",
			"morestack_noctxt.abi0": "panicStack",
			"panicshift":            "panicOther",
			"panicdottypeE":         "panicOther",
		} {
			if got, want := g.first(find(t, g, "runtime."+from)).branch, find(t, g, fixtureHandlers+"."+to).start; got != want {
				t.Errorf("%s jumps to %#x, want %s at %#x", from, got, to, want)
			}
		}
	})
}

func TestMissingHandlerIsNamed(t *testing.T) {
	wantError(t, acceptedGraph(t, AMD64).redirectPanics("nowhere"), "nowhere.panic")
}

func TestOnlyUnreachedCodeIsFilled(t *testing.T) {
	onBothPorts(t, func(t *testing.T, arch Arch) {
		before, after := acceptedGraph(t, arch), patched(t, arch)
		for _, name := range []string{
			"runtime.memmove",
			"runtime.bulkBarrierPreWrite",
			"errors.(*errorString).Error", // through an interface
			"math/bits.Len64",             // through a func value in code,
			"math/bits.Reverse8",          // in a variable,
			"unicode/utf8.RuneLen",        // and in unnamed data
		} {
			if f := find(t, after, name); after.first(f) != before.first(f) {
				t.Errorf("%s was overwritten", name)
			}
		}
		for _, name := range []string{"runtime.mallocgc", "runtime.gcWriteBarrier1", "runtime.deferreturn", "time.init"} {
			for _, in := range after.disassemble(find(t, after, name)) {
				if in.kind != breakpoint {
					t.Fatalf("%s still has code at %#x", name, in.pc)
				}
			}
		}
	})
}

func TestGIsFoundThroughGS(t *testing.T) {
	load := func(segment byte) []byte { return []byte{segment, 0x4c, 0x8b, 0x34, 0x25, 0xf8, 0xff, 0xff, 0xff} }
	viaFS, viaGS := load(0x64), load(0x65)
	before, after := acceptedGraph(t, AMD64), patched(t, AMD64)
	for _, name := range []string{"main.say", "main.run.abi0", "enter"} { // Go, a wrapper, assembly
		f := find(t, after, name)
		want := bytes.Count(before.bytes(f.start, f.end), viaFS)
		if got := bytes.Count(after.bytes(f.start, f.end), viaGS); got != want || want == 0 {
			t.Errorf("%s loads g %d times through GS, and did %d times through FS", name, got, want)
		}
	}
	if bytes.Contains(after.bytes(textStart, after.textEnd), viaFS) {
		t.Error("a load through FS is left")
	}
}

func TestUnknownUseOfFSIsAnError(t *testing.T) {
	g := acceptedGraph(t, AMD64)
	f := find(t, g, "main.say")
	copy(g.bytes(f.start, f.end), []byte{0x64, 0x4c, 0x8b, 0x30}) // MOVQ FS:(AX), R14
	wantError(t, g.useGS(), "main.say has an unknown use of FS")
}

// frameRecordStore returns where the fixture's large frame is opened.
func frameRecordStore(t *testing.T, g *graph) uint64 {
	code := g.disassemble(find(t, g, "main.largeFrame"))
	i := slices.IndexFunc(code, func(in instruction) bool { return g.word(in.pc) == saveFrameRecord })
	if i < 0 {
		t.Fatal("the large frame has no large prologue")
	}
	return code[i].pc
}

func TestLargePrologueMovesTheStackFirst(t *testing.T) {
	pc := frameRecordStore(t, acceptedGraph(t, ARM64))
	g := patched(t, ARM64)
	if g.word(pc) != moveStack || g.word(pc+arm64Size) != saveFrameRecord {
		t.Errorf("the prologue is %#x, %#x", g.word(pc), g.word(pc+arm64Size))
	}
}

func TestUnknownPrologueIsAnError(t *testing.T) {
	g := acceptedGraph(t, ARM64)
	pc := frameRecordStore(t, g)
	copy(g.bytes(pc, g.end()), encode([...]uint32{saveFrameRecord + 1<<5, moveStack + 1<<5})) // with R21
	wantError(t, g.swapPrologues(), "main.largeFrame has a prologue that stores below")
}

func TestSymbolTableAgreesWithTheLinker(t *testing.T) {
	onBothPorts(t, func(t *testing.T, arch Arch) {
		g, table := acceptedGraph(t, arch), acceptedKernel(t, arch).Symbols
		for _, f := range g.live() {
			for _, in := range g.disassemble(f) {
				got, ok := table.Lookup(uintptr(in.pc))
				if want := g.locate(in.pc); !ok || got.Func != want.Func || want.Line > 0 && got != want {
					t.Fatalf("%#x is at %v, want %v", in.pc, got, want)
				}
			}
		}
		got, _ := table.Lookup(uintptr(find(t, g, fixtureHandlers+".panicValue").start))
		if got.Func != "image/testdata/handlers.panicValue" || got.File != "image/testdata/handlers/handlers.go" {
			t.Errorf("names are not relative to the module: %v", got)
		}
		if got, ok := table.Lookup(uintptr(find(t, g, "runtime.mallocgc").start)); ok {
			t.Errorf("dead code is listed as %v", got)
		}
	})
}
