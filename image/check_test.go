package image

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestCheckRefusesEachOffenceAtItsLine(t *testing.T) {
	onBothPorts(t, func(t *testing.T, arch Arch) {
		_, err := prepare(linkFixture(t, arch, "refused"), fixtureHandlers)
		if err == nil {
			t.Fatal("the kernel was accepted")
		}
		wants := wantComments(t, arch)
		wants["main.hooks "] = `(?s)refers to runtime.GC\n`
		wants["image/testdata/variable/variable.go:5: "] = `variable.init\n.*initialisers never run`

		reports := regexp.MustCompile(`(?m)^\S.*(\n .*)+`).FindAllString(err.Error(), -1)
		for prefix, pattern := range wants {
			want := regexp.MustCompile(pattern)
			if !slices.ContainsFunc(reports, func(r string) bool { return strings.HasPrefix(r, prefix) && want.MatchString(r) }) {
				t.Errorf("no report begins with %q and matches %#q", prefix, pattern)
			}
		}
		for _, report := range reports {
			if place, _, _ := strings.Cut(report, " "); wants[place+" "] == "" {
				t.Errorf("blamed the innocent %s", place)
			}
		}
		if t.Failed() {
			t.Log(err)
		}
	})
}

// wantComments returns the refused fixture's patterns by "file:line: ".
func wantComments(t *testing.T, arch Arch) map[string]string {
	paths, err := filepath.Glob("testdata/refused/*.go")
	must(t, err)
	wants := map[string]string{}
	for _, path := range append(paths, "testdata/refused/start_"+string(arch)+".s") {
		text, err := os.ReadFile(path)
		must(t, err)
		for i, line := range strings.Split(string(text), "\n") {
			if _, pattern, ok := strings.Cut(line, "// want "); ok {
				wants[fmt.Sprintf("image/%s:%d: ", path, i+1)] = strings.Trim(pattern, "`")
			}
		}
	}
	return wants
}

func TestCheckRefusesCompiledCodeItCannotDecode(t *testing.T) {
	onBothPorts(t, func(t *testing.T, arch Arch) {
		g := acceptedGraph(t, arch)
		must(t, g.check())
		f := find(t, g, "main.say")
		copy(g.bytes(f.start, f.end), []byte{0xff, 0xff, 0xff, 0xff})
		wantError(t, g.check(), "main.say\n    an instruction that the check cannot decode")
	})
}

// The runtime is a large sample of what the compiler emits.
func TestAllCompiledCodeDecodes(t *testing.T) {
	onBothPorts(t, func(t *testing.T, arch Arch) {
		g := acceptedGraph(t, arch)
		for _, f := range g.symbols {
			if !f.code || f.assembly {
				continue
			}
			for _, in := range g.disassemble(f) {
				if in.kind == undecodable {
					t.Errorf("%s: % x", g.describe(f, in.pc), g.bytes(in.pc, in.pc+4))
				}
			}
		}
	})
}

func TestLoadsAndStoresNameTheirVariables(t *testing.T) {
	onBothPorts(t, func(t *testing.T, arch Arch) {
		g := acceptedGraph(t, arch)
		var got []string
		for _, e := range g.edges[find(t, g, "main.divide")] {
			if !e.call {
				got = append(got, e.to.name)
			}
		}
		slices.Sort(got)
		if want := []string{"main.one", "main.one", "main.zero"}; !slices.Equal(got, want) {
			t.Errorf("one /= zero refers to %q", got)
		}
	})
}

func TestHandwrittenCodeMayHoldAnyBytes(t *testing.T) {
	onBothPorts(t, func(t *testing.T, arch Arch) {
		g := acceptedGraph(t, arch)

		noise := &symbol{start: textStart, end: textStart + 128<<10, code: true, assembly: true, kernel: true}
		rand.NewChaCha8([32]byte{}).Read(g.bytes(noise.start, noise.end))
		g.references(noise) // must not panic
		if offences := g.offencesIn(noise); offences != nil {
			t.Errorf("found %d offences", len(offences))
		}
	})
}

func TestEntryMustBeAssembly(t *testing.T) {
	file := slices.Clone(linkFixture(t, AMD64, "accepted"))
	const entryOffset = 24 // of e_entry
	copy(file[entryOffset:], encode(find(t, acceptedGraph(t, AMD64), "main.run").start))
	_, err := load(file)
	wantError(t, err, "must be written in assembly")
}
