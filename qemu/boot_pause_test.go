//go:build boot

package qemu_test

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
)

// pauseQEMU stops the QEMU that has written pidFile, for a time. The guest's clock runs on.
func pauseQEMU(t *testing.T, pidFile string, d time.Duration) {
	text, err := os.ReadFile(pidFile)
	check(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	check(t, err)
	check(t, syscall.Kill(pid, syscall.SIGSTOP))
	time.Sleep(d)
	check(t, syscall.Kill(pid, syscall.SIGCONT))
}

func TestBootPauseStarvesNobody(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		pidFile := filepath.Join(t.TempDir(), "pid")
		cmd := lagomRun(t, arch, append(withPuppet, "-qemu", "-pidfile "+pidFile, "-c",
			"group create g -quota 60ms; group run g spin -cpu 1; spin -cpu 1 2; puppet cat; ps -json 500")...)
		stdin, err := cmd.StdinPipe()
		check(t, err)
		stdout, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		lines := bufio.NewReader(stdout)
		for line := ""; line != "reading\n"; {
			line, err = lines.ReadString('\n')
			check(t, err)
		}
		pauseQEMU(t, pidFile, 3*time.Second)
		check(t, stdin.Close())
		report, err := io.ReadAll(lines)
		check(t, err)
		check(t, cmd.Wait())
		spinners := named(t, string(report), "cpu_percent", "spin")
		for _, row := range spinners {
			if row.Percent == 0 || len(spinners) != 3 {
				t.Fatalf("after the pause, want some CPU for each of 3 spinners: %+v", spinners)
			}
		}
	})
}
