package image

import (
	"context"
	"log"
	"os"
	"strings"
	"sync"
	"testing"
)

const (
	fixtures        = "./image/testdata/"
	fixtureHandlers = module + "image/testdata/handlers"
)

var (
	source    = Source{Dir: ".."}
	testCache = cache{limit: 1 << 30}
	links     sync.Map // from architecture and fixture to a function that links once
)

func TestMain(m *testing.M) {
	var err error
	if testCache.dir, err = os.MkdirTemp("", "image"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(testCache.dir)
	m.Run()
}

func onBothPorts(t *testing.T, test func(*testing.T, Arch)) {
	for _, arch := range []Arch{AMD64, ARM64} {
		t.Run(string(arch), func(t *testing.T) { test(t, arch) })
	}
}

// linkFixture returns the ELF file of a kernel under testdata.
func linkFixture(t *testing.T, arch Arch, name string) []byte {
	t.Helper()
	link, _ := links.LoadOrStore(string(arch)+name, sync.OnceValues(func() ([]byte, error) {
		return source.link(context.Background(), testCache, arch, fixtures+name)
	}))
	file, err := link.(func() ([]byte, error))()
	must(t, err)
	return file
}

// acceptedGraph returns a fresh copy of the good kernel, before any step.
func acceptedGraph(t *testing.T, arch Arch) *graph {
	t.Helper()
	l, err := load(linkFixture(t, arch, "accepted"))
	must(t, err)
	return reach(l)
}

// acceptedKernel returns the good kernel after every step.
func acceptedKernel(t *testing.T, arch Arch) *Kernel {
	t.Helper()
	k, err := cachedKernel(testCache, linkFixture(t, arch, "accepted"), fixtureHandlers)
	must(t, err)
	return k
}

// patched returns the good kernel's graph over its memory after every step.
func patched(t *testing.T, arch Arch) *graph {
	t.Helper()
	g := acceptedGraph(t, arch)
	g.memory = acceptedKernel(t, arch).Memory
	return g
}

func find(t *testing.T, g *graph, name string) *symbol {
	t.Helper()
	s := g.symbolNamed(name)
	if s == nil {
		t.Fatalf("the fixture has no %s", name)
	}
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}
