//go:build boot

package qemu_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/Netflix/go-expect"
	"golang.org/x/text/encoding/unicode"

	"github.com/lagom-os/lagom/image"
)

const scriptLines = 200

// countingScript gives a group each weight in turn, and powers off with status 7.
// It is larger than the kernel's buffer and a terminal's, and has tabs and a continued line.
func countingScript(lineEnd string) string {
	lines := []string{`group create \`, "\tcounter"}
	for weight := 1; weight <= scriptLines; weight++ {
		lines = append(lines, fmt.Sprintf("\tgroup set\tcounter -json -weight\t%d\u00a0-quota 3000\u00b5s", weight))
	}
	return strings.Join(append(lines, "poweroff 7"), lineEnd)
}

// wantCount checks that output tells of every line of countingScript, in order.
func wantCount(t *testing.T, output string) {
	t.Helper()
	reports := regexp.MustCompile(`"weight":(\d+),"quota_us":3000,`).FindAllStringSubmatch(output, -1)
	for i, report := range reports {
		if report[1] != strconv.Itoa(i+1) {
			t.Fatalf("report %d has the weight %s", i+1, report[1])
		}
	}
	if len(reports) != scriptLines {
		t.Fatalf("%d of %d lines ran; the output ends with %q", len(reports), scriptLines, output[max(0, len(output)-500):])
	}
}

// paste sends countingScript at full speed, as a terminal that was asked to mark pastes does.
func paste(t *testing.T, console *expect.Console) {
	t.Helper()
	_, err := console.Expect(expect.RegexpPattern(`\x1b\[\?2004h(?s:.*)lagom> `))
	check(t, err)
	sent := make(chan error, 1)
	go func() { // it blocks unless the echo is read meanwhile
		_, err := console.Send("\x1b[200~" + countingScript("\r") + "\x1b[201~\r")
		sent <- err
	}()
	var screen strings.Builder
	for line := ""; !strings.Contains(line, "poweroff") && err == nil; screen.WriteString(line) {
		line, err = console.ExpectString("\n")
	}
	wantCount(t, screen.String())
	check(t, <-sent)
}

func TestBootLosesNothingOfAPaste(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		warmUp(t, arch)
		console, err := expect.NewConsole(expect.WithDefaultTimeout(bootTimeout))
		check(t, err)
		defer console.Close()
		cmd := lagomRun(t, arch, "-append", "selftest=off")
		cmd.Stdin, cmd.Stdout, cmd.Stderr = console.Tty(), console.Tty(), console.Tty()
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
		check(t, cmd.Start())
		t.Cleanup(func() { cmd.Wait() }) // if the test ended early, its context has killed lagom
		paste(t, console)
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 7 {
			t.Errorf("lagom ended with %v, want status 7", err)
		}
	})
}

func TestLongPasteWithoutFrames(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		m := shellMachine(t, arch)
		command := m.Command()
		command[slices.Index(command, "-append")+1] = strings.Join(m.BootLine, " ")
		vm := startVM(t, arch, command)
		paste(t, vm.Console)
		check(t, vm.Wait())
	})
}

func TestBootRunsAScriptSavedOnWindows(t *testing.T) {
	saved := "\ufeff" + countingScript("\r\n")
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		wantCount(t, script(t, arch, saved).exits(7).stdout)
		piped := lagomRun(t, arch, "-append", "selftest=off")
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(saved)
		check(t, err)
		piped.Stdin = strings.NewReader(utf16)
		wantCount(t, finish(t, piped).exits(7).stdout)
	})
}
