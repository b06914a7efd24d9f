//go:build boot

package qemu_test

import (
	"bytes"
	"debug/buildinfo"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
)

// tamaGoProgram builds the stand-in, and makes its build information say GOOS=tamago.
func tamaGoProgram(t *testing.T, arch image.Arch, ldflags string) []byte {
	file := filepath.Join(t.TempDir(), "tamago")
	build := exec.Command("go", "build", "-ldflags=-E=main.start "+ldflags, "-o", file, programs+"tamago")
	build.Env = append(os.Environ(), image.Target(arch)...)
	finish(t, build).succeeds()
	program, err := os.ReadFile(file)
	check(t, err)

	// The name is a byte longer, so another setting gives one up.
	settings := regexp.MustCompile(`CGO_ENABLED=0\n((?:build\t.*\n)*?)build\tGOOS=linux\n`)
	program = settings.ReplaceAll(program, []byte("CGO_ENABLED=\n${1}build\tGOOS=tamago\n"))
	if info, err := buildinfo.Read(bytes.NewReader(program)); err != nil || !strings.Contains(info.String(), "GOOS=tamago") {
		t.Fatalf("the stand-in's build information is %v (%v)", info, err)
	}
	return program
}

func bootFile(t *testing.T, arch image.Arch, program []byte) outcome {
	file := filepath.Join(t.TempDir(), "tamago")
	check(t, os.WriteFile(file, program, 0o777))
	// It maps 512 MiB, so the pages must come as they are used.
	return boot(t, arch, "-mem", "64M", file)
}

func TestBootRunsTamaGoProgramsForLinuxAndNotForBoards(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		for _, ldflags := range []string{"", "-s -w"} {
			program := tamaGoProgram(t, arch, ldflags)
			o := bootFile(t, arch, program).exits(7)
			var report struct {
				Seconds, Nanoseconds int64
				Random               [16]byte
			}
			if n, err := binary.Decode([]byte(o.stdout), binary.LittleEndian, &report); err != nil || n != len(o.stdout) || report.Random == [16]byte{} {
				t.Fatalf("got %x, want a timespec and 16 random bytes", o.stdout)
			}
			o.wantHostTime(time.Unix(report.Seconds, report.Nanoseconds))

			forBoard := bytes.ReplaceAll(program, []byte("sys_clock_gettime"), []byte("read_system_timer"))
			wantMatch(t, bootFile(t, arch, forBoard).exits(1).stderr, `a TamaGo program for a board.*user/linux`)
			wantMatch(t, bootFile(t, arch, program[:len(program)-1]).exits(1).stderr, `truncated`)
		}
	})
}
