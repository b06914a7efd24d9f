package image

import (
	"bytes"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Ways in which a future go command may fail, as shell commands.
const (
	cannotCompile = `echo 'flag provided but not defined: -wb' >&2; exit 1`
	// The file is linked, but not as the checks expect.
	linksOtherwise = `printf '\177ELF of a new kind' >"$3"`
)

// futureGo puts on the PATH a go command that says it is release, and runs build
// for "go build". When asked for the fallback it runs fetch, in which $root is
// the real toolchain's directory.
func futureGo(t *testing.T, release, setting, build, fetch string) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	must(t, err)
	script := fmt.Sprintf(`#!/bin/sh
root='%s'
case "$GOTOOLCHAIN $*" in
"%s env GOROOT") %s ;;
*" env GOVERSION GOTOOLCHAIN") echo '%s'; echo "$GOTOOLCHAIN" ;;
*" build "*) %s ;;
*) exit 9 ;;
esac
`, bytes.TrimSpace(root), Toolchains[len(Toolchains)-1], fetch, release, build)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "go"), []byte(script), 0o777))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("GOTOOLCHAIN", setting)
}

const fetchWorks = `echo "$root"`

func TestKnownReleaseBuildsTheKernelThatAFutureOneCannot(t *testing.T) {
	onBothPorts(t, func(t *testing.T, arch Arch) {
		want := acceptedKernel(t, arch)
		for i, build := range []string{cannotCompile, linksOtherwise} {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				release := fmt.Sprintf("go1.99.%d-%s", i, arch)
				futureGo(t, release, "auto", build, fetchWorks)
				var log strings.Builder
				s := Source{Dir: source.Dir, Log: &log}
				for range 2 {
					k, err := s.kernel(t.Context(), testCache, arch, fixtures+"accepted", fixtureHandlers)
					must(t, err)
					if _, err := buildinfo.ReadFile(k.ELF()); err != nil || !bytes.Equal(k.Memory, want.Memory) {
						t.Errorf("got another kernel (%v)", err)
					}
				}
				if strings.Count(log.String(), release+" cannot build the kernel") != 1 {
					t.Errorf("two builds logged %q, want one notice", &log)
				}
			})
		}
	})
}

func TestWithoutAFallbackTheVersionsAndTheRemedyAreNamed(t *testing.T) {
	const cause, versions = "not defined: -wb", "; it is known to work with Go 1.26 and 1.27. Install one of those, or "
	for _, test := range []struct{ name, release, setting, fetch, want string }{
		{"downloads are forbidden", "go1.99.0", "local", fetchWorks, "go1.99.0" + versions + "set GOTOOLCHAIN=auto"},
		{"only the PATH may be searched", "go1.99.0", "go1.99.0+path", fetchWorks, versions + "set GOTOOLCHAIN=auto"},
		{"a release candidate", "go1.27rc1", "local", fetchWorks, "go1.27rc1" + versions},
		{"the download fails", "go1.99.0", "auto", "exit 1", versions + "try again online"},
		{"a tested release is not blamed", "go1.26.1", "auto", fetchWorks, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			futureGo(t, test.release, test.setting, cannotCompile, test.fetch)
			_, err := source.kernel(t.Context(), testCache, AMD64, fixtures+"accepted", fixtureHandlers)
			wantError(t, err, cause)
			wantError(t, err, test.want)
			if test.want == "" && err != nil && !strings.HasSuffix(err.Error(), cause) {
				t.Errorf("got %v, want only the compiler's error", err)
			}
		})
	}
}
