//go:build boot

package qemu_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/Netflix/go-expect"
	vmtest "github.com/hugelgupf/vmtest/qemu"
	"golang.org/x/term"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/qemu"
)

var checkout = image.Source{Dir: ".."}

// shellMachine returns a machine that boots straight to the shell.
func shellMachine(t *testing.T, arch image.Arch) qemu.Machine {
	t.Helper()
	kernel, err := checkout.Kernel(t.Context(), arch)
	check(t, err)
	shell, err := checkout.Program(t.Context(), arch, "./shell")
	check(t, err)
	path := filepath.Join(t.TempDir(), "lagom.img")
	m := qemu.Machine{Arch: arch, CPUs: qemu.DefaultCPUs, Memory: qemu.DefaultMemory, Image: path, BootLine: []string{"selftest=off"}}
	if m.NeedsSwaps() {
		shell = image.SwapStoreReleases(shell)
	}
	var packed bytes.Buffer
	first := abi.Command{Dir: "/", Path: "/shell", Args: []string{"shell"}, Affinity: abi.Only(0)}
	check(t, kernel.Pack(&packed, first, []image.File{{Path: first.Path, Mode: 0o755, Data: shell}}))
	check(t, os.WriteFile(path, packed.Bytes(), 0o644))
	return m
}

// startVM runs a QEMU command without lagom. If t fails, its console is shown.
func startVM(t *testing.T, arch image.Arch, command []string, options ...vmtest.Fn) *vmtest.VM {
	t.Helper()
	var console bytes.Buffer
	// This replaces vmtest's defaults, and whatever it found in the environment.
	exactly := func(_ *vmtest.IDAllocator, o *vmtest.Options) error {
		o.QEMUCommand, o.QEMUArgs = command[0], command[1:]
		o.Kernel, o.KernelArgs, o.Initramfs = "", "", ""
		return nil
	}
	options = append(options, exactly, vmtest.WithVMTimeout(bootTimeout), vmtest.WithSerialOutput(unclosed{&console}))
	vm, err := vmtest.StartContext(t.Context(), vmtest.Arch(arch), options...)
	check(t, err)
	t.Cleanup(func() {
		if !vm.Waited() {
			vm.Wait() // the test has failed, and its context has killed QEMU
		}
		if t.Failed() {
			t.Logf("%s\n%s", vm.CmdlineQuoted(), &console)
		}
	})
	return vm
}

// The keys of a terminal.
const (
	ctrlA, ctrlC, ctrlU, ctrlW = "\x01", "\x03", "\x15", "\x17"
	up, left, backspace        = "\x1b[A", "\x1b[D", "\x7f"
)

// converse works at the shell as a person would, and powers off with status 7.
// What it waits for comes from the commands, and could not be an echo of the keys.
func converse(t *testing.T, console *expect.Console) {
	t.Helper()
	const prompt = `[\r\n]+lagom> `
	for _, step := range []struct{ name, keys, want string }{
		{"the boot", "", `Lagom on (?s:.*)` + prompt},
		{"a command", "sched sleep -json\r", `\{"rule":"credit"\}` + prompt},
		{"erasing", "oops" + ctrlU + "sched sleep -json oops" + ctrlW + "carrx" + backspace + "y\r", `"rule":"carry","old_rule":"credit"\}` + prompt},
		{"moving", "ched sleep -json credt" + left + "i" + ctrlA + "s\r", `"rule":"credit","old_rule":"carry"\}` + prompt},
		{"history", up + up + "\r", `"rule":"carry","old_rule":"credit"\}` + prompt},
		{"completion", "sch\tsle\t-j\t\r", `\{"rule":"carry"\}` + prompt},
		{"a list of completions", "sched sl\t", `(sleep +slice|slice +sleep)` + prompt + `sched sl`},
		{"Ctrl-C on a line", ctrlC, `\^C` + prompt},
		{"a long command", "sched sleep -json; sleep 1000; poweroff 1\r", `\{"rule":"carry"\}`},
		{"Ctrl-C in a command", ctrlC, prompt},
		{"poweroff", "poweroff 7\r", `\n`},
	} {
		_, err := console.Send(step.keys)
		check(t, err)
		if got, err := console.Expect(expect.Regexp(regexp.MustCompile(step.want))); err != nil {
			t.Fatalf("%s: after the keys %q came %q; want %#q: %v", step.name, step.keys, got, step.want, err)
		}
	}
}

func TestBootConversesAtATerminal(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		warmUp(t, arch)
		var screen bytes.Buffer
		console, err := expect.NewConsole(expect.WithStdout(&screen), expect.WithDefaultTimeout(bootTimeout))
		check(t, err)
		defer console.Close()
		modes := func() term.State {
			state, err := term.GetState(int(console.Fd()))
			check(t, err)
			return *state
		}
		before := modes()

		cmd := lagomRun(t, arch, "-append", "selftest=off")
		cmd.Stdin, cmd.Stdout, cmd.Stderr = console.Tty(), console.Tty(), console.Tty()
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
		check(t, cmd.Start())
		t.Cleanup(func() {
			cmd.Wait() // if the test ended early, its context has killed lagom
			if t.Failed() {
				t.Logf("the screen:\n%s", &screen)
			}
		})

		converse(t, console)
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 7 {
			t.Errorf("lagom ended with %v, want status 7", err)
		}
		if after := modes(); after != before {
			t.Errorf("the terminal was %+v, and is left %+v", before, after)
		}
	})
}

func TestBootConversesInPlainTextWithoutFrames(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		m := shellMachine(t, arch)
		command := m.Command()
		command[slices.Index(command, "-append")+1] = strings.Join(m.BootLine, " ")
		var serial bytes.Buffer
		vm := startVM(t, arch, command, vmtest.WithSerialOutput(unclosed{&serial}))
		converse(t, vm.Console)
		check(t, vm.Wait())

		if slices.Contains(serial.Bytes(), abi.Escape) {
			t.Error("the console carried a frame")
		}
		if text := serial.String(); strings.Count(text, "\n") != strings.Count(text, "\r\n") {
			t.Error("a line ends without CR")
		}
	})
}
