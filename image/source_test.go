package image

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"debug/elf"
	"errors"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestParseArch(t *testing.T) {
	for name, want := range map[string]Arch{"amd64": AMD64, "X86_64": AMD64, "x86-64": AMD64, "ARM64": ARM64, "aarch64": ARM64, "riscv64": "", "": ""} {
		if got, err := ParseArch(name); got != want || (err != nil) != (want == "") {
			t.Errorf("ParseArch(%q) = %q, %v", name, got, err)
		}
	}
}

// privateUserCache moves the user's cache directory, but not Go's within it.
func privateUserCache(t *testing.T) {
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOENV"} {
		value, err := exec.Command("go", "env", name).Output()
		must(t, err)
		t.Setenv(name, strings.TrimSpace(string(value)))
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	if runtime.GOOS == "darwin" {
		t.Setenv("HOME", t.TempDir())
	}
}

func TestProgramIsStaticAndStripped(t *testing.T) {
	privateUserCache(t)
	file, err := source.Program(t.Context(), ARM64, fixtures+"program")
	must(t, err)
	f, err := elf.NewFile(bytes.NewReader(file))
	must(t, err)
	if f.Machine != elf.EM_AARCH64 || f.Type != elf.ET_EXEC || f.Section(".interp") != nil || f.Section(".symtab") != nil {
		t.Errorf("got an %v for %v with %d sections", f.Type, f.Machine, len(f.Sections))
	}
}

func TestUserSettingsAreIgnored(t *testing.T) {
	settings := []string{"GOFLAGS=-gcflags=all=-N", "GOAMD64=v3", "GOEXPERIMENT=nogreenteagc", "GOOS=plan9", "GOWORK=/missing/go.work"}
	for name, apply := range map[string]func(*testing.T){
		"environment": func(t *testing.T) {
			for _, s := range settings {
				name, value, _ := strings.Cut(s, "=")
				t.Setenv(name, value)
			}
		},
		"go env -w": func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "env")
			must(t, os.WriteFile(path, []byte(strings.Join(settings, "\n")+"\n"), 0o666))
			t.Setenv("GOENV", path)
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := linkFixture(t, AMD64, "accepted")
			privateUserCache(t)
			apply(t)
			got, err := source.link(t.Context(), testCache, AMD64, fixtures+"accepted")
			must(t, err)
			if !bytes.Equal(got, want) {
				info, _ := buildinfo.Read(bytes.NewReader(got))
				t.Errorf("the kernel differs:\n%v", info)
			}
		})
	}
}

func TestBuildErrorsNameTheCause(t *testing.T) {
	privateUserCache(t)
	_, err := Source{Dir: t.TempDir()}.Kernel(t.Context(), AMD64)
	wantError(t, err, "no Lagom source in")
	_, err = source.Kernel(t.Context(), "mips")
	wantError(t, err, `unknown architecture "mips"`)
	_, err = source.Kernel(t.Context(), AMD64, "control_nothing")
	wantError(t, err, "the tag control_nothing names no planted fault; the controls are control_noipi, ")
	_, err = source.Program(t.Context(), AMD64, "./missing")
	wantError(t, err, "directory not found")
	_, err = source.Program(t.Context(), AMD64, "./internal/layout")
	wantError(t, err, "not a main package")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := source.Kernel(ctx, AMD64); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled build gave %v", err)
	}
}

func TestBuildsFollowTheSourceConcurrently(t *testing.T) {
	s := Source{Dir: t.TempDir()}
	must(t, os.WriteFile(filepath.Join(s.Dir, "go.mod"), []byte("module m\n"), 0o666))
	for _, marker := range []string{"first edition", "second edition"} {
		must(t, os.WriteFile(filepath.Join(s.Dir, "m.go"), []byte("package main\nfunc main() { println(`"+marker+"`) }"), 0o666))
		var builds sync.WaitGroup
		for range 3 {
			builds.Go(func() {
				if file, err := s.build(t.Context(), testCache, AMD64, ".", "-ldflags=-s"); !bytes.Contains(file, []byte(marker)) {
					t.Errorf("the program lacks %q; error %v", marker, err)
				}
			})
		}
		builds.Wait()
	}
}

func TestKernelIsPreparedOnce(t *testing.T) {
	c, file := cache{t.TempDir(), 1 << 30}, linkFixture(t, AMD64, "accepted")
	// entry asks for the kernel and returns the cache's file for it.
	entry := func() (string, os.FileInfo) {
		k, err := cachedKernel(c, file, fixtureHandlers)
		must(t, err)
		linked, err := os.ReadFile(k.ELF())
		must(t, err)
		if !bytes.Equal(linked, file) || !bytes.Equal(k.Memory, acceptedKernel(t, AMD64).Memory) {
			t.Fatal("got another kernel")
		}
		paths, _ := filepath.Glob(c.path("*.kernel"))
		info, err := os.Stat(paths[0])
		must(t, err)
		return paths[0], info
	}
	path, first := entry()
	if _, second := entry(); !os.SameFile(first, second) {
		t.Error("the kernel was prepared again")
	}
	must(t, os.Truncate(path, first.Size()/2))
	if _, mended := entry(); mended.Size() != first.Size() {
		t.Error("a damaged entry was not replaced")
	}
}

func TestCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	c := cache{t.TempDir(), 3 * (10 + crc32.Size)}
	for i, name := range []string{"a", "b", "c"} {
		must(t, c.put(name, make([]byte, 10)))
		must(t, os.Chtimes(c.path(name), time.Time{}, time.Unix(int64(i), 0)))
	}
	c.get("a")
	must(t, c.put("d", make([]byte, 10)))
	got, _ := filepath.Glob(c.path("*"))
	if want := []string{c.path("a"), c.path("c"), c.path("d")}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
