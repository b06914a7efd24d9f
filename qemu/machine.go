// Package qemu runs Lagom images in QEMU, on the host. It chooses an
// accelerator, starts the machine, and drives its serial console, which speaks
// the frames of package abi.
//
// Its tests behind the build tag boot run real images, under TCG. Many of them
// measure time, so no two run in parallel.
package qemu

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/layout"
	"github.com/lagom-os/lagom/qemu/relay"
)

// A Machine is a virtual machine and what it boots.
type Machine struct {
	Arch     image.Arch
	CPUs     int
	Memory   Size
	Accel    Accel    // TCG, unless it is KVM or HVF
	Image    string   // the path of a packed image, whose programs are as NeedsSwaps says
	Kernel   string   // if set, the path of its kernel's ELF file: a time-out then says what each CPU was doing
	BootLine []string // words for the kernel, after abi.FramedWord
	Shares   []Share
	Network  Network
	Extra    []string // more arguments for QEMU
}

// The defaults and limits of a Machine.
const (
	DefaultCPUs   = 2
	MaxCPUs       = abi.MaxCPUs
	DefaultMemory = 512 * MiB
	minMemory     = 32 * MiB

	// besideImage is the memory that must remain for the kernel, and for the
	// firmware and the device tree.
	besideImage = layout.LeastMemory + 4*MiB
)

// A board is what differs between the architectures' machines.
type board struct {
	program, aptPackage string
	machine             string
	emulatedCPU         string
}

// QEMU comes with qboot, which only loads a kernel, in a fifth of SeaBIOS's time.
var boards = map[image.Arch]board{
	image.AMD64: {"qemu-system-x86_64", "qemu-system-x86", "q35,firmware=qboot.rom", "qemu64,+rdrand"},
	image.ARM64: {"qemu-system-aarch64", "qemu-system-arm", "virt,gic-version=3", "cortex-a72"},
}

// KVM can offer only the kind of GIC that the host has, and a Raspberry Pi's is a GICv2.
const virtUnderKVM = "virt,gic-version=host"

// Command returns QEMU's name and arguments. The serial port is QEMU's standard
// input and output, with no byte given a meaning of its own. The command works
// by itself: Run adds the fast line and the relay, which would not.
func (m Machine) Command() []string { return m.command(m.Network.Published) }

// command is Command, with the ports that QEMU is to forward.
func (m Machine) command(forwards []relay.Publication) []string {
	folders, devices := m.shareFlags()
	backend, card := m.networkFlags(forwards)
	return slices.Concat([]string{boards[m.Arch].program}, m.Platform(), []string{
		"-smp", strconv.Itoa(m.CPUs), "-m", m.Memory.Truncate(MiB).String(),
		"-nic", "none", "-nodefaults", "-display", "none", "-no-reboot",
		"-chardev", "stdio,id=console,signal=off", "-serial", "chardev:console",
		"-kernel", m.Image, "-append", strings.Join(slices.Concat([]string{abi.FramedWord}, m.Network.words(), m.BootLine), " "),
	}, folders, backend, m.Extra, devices, card) // Extra may -set an option of a folder, or ask for a device's slot
}

// Platform returns the first of Command's arguments, which choose the board, the accelerator and the CPU.
func (m Machine) Platform() []string {
	board := boards[m.Arch]
	machine, accel, cpu := board.machine, "tcg,thread=multi", board.emulatedCPU
	switch {
	case m.Accel.hardware():
		accel, cpu = string(m.Accel), "host"
	case m.countsInstructions(), m.ordering() == orderedByTurns:
		accel = "tcg,thread=single"
	case m.NeedsSwaps():
		cpu = swappingCPU
	}
	if m.Arch == image.ARM64 && m.Accel == KVM {
		machine = virtUnderKVM
	}
	return []string{"-M", machine, "-accel", accel, "-cpu", cpu}
}

// LoadsDirectly reports whether m can boot what image.Kernel.PackDirect writes. Extra flags could
// give it firmware or another board, and only for a Linux Image does QEMU see to those.
func (m Machine) LoadsDirectly() bool { return len(m.Extra) == 0 }

func (m Machine) countsInstructions() bool {
	_, given := m.extra("icount")
	return given
}

// extra returns the value of one of QEMU's flags in m.Extra. The last one counts.
func (m Machine) extra(name string) (value string, given bool) {
	for i, word := range slices.Backward(m.Extra) {
		if word != "-"+name && word != "--"+name {
			continue
		}
		if i+1 < len(m.Extra) {
			value = m.Extra[i+1]
		}
		return value, true
	}
	return "", false
}

// A RangeError is a number of CPUs, a size of memory or a network that no image can boot with.
type RangeError struct{ error }

// Check says why m cannot boot, if that can be known without starting it.
// Image may be empty, so that mistakes can be found before one is built.
func (m Machine) Check() error {
	if m.CPUs < 1 || m.CPUs > MaxCPUs {
		return RangeError{fmt.Errorf("%d CPUs is out of range: Lagom runs on 1 to %d", m.CPUs, MaxCPUs)}
	}
	if m.Memory < minMemory {
		return RangeError{m.tooLittleMemory("Lagom", minMemory)}
	}
	if len(m.Shares) > abi.MaxShares {
		return fmt.Errorf("%d shared folders are too many: a machine may have %d", len(m.Shares), abi.MaxShares)
	}
	if err := m.Network.check(); err != nil {
		return err
	}
	if m.Image != "" {
		info, err := os.Stat(m.Image)
		if err != nil {
			return err
		}
		if need := (Size(info.Size()) + MiB - 1).Truncate(MiB) + besideImage; m.Memory < need {
			return m.tooLittleMemory("this image", need)
		}
	}
	_, err := m.program()
	return err
}

func (m Machine) tooLittleMemory(needer string, need Size) error {
	return fmt.Errorf("%v is too little memory: %s needs at least %v; raise -mem", m.Memory, needer, need)
}

// program returns the path of the QEMU for m.
func (m Machine) program() (string, error) {
	board, ok := boards[m.Arch]
	if !ok {
		return "", fmt.Errorf("unknown architecture %q", m.Arch)
	}
	path, err := exec.LookPath(board.program)
	if err != nil {
		return "", fmt.Errorf("QEMU is missing: %s is not on the PATH; install it with \"apt install %s\" or \"brew install qemu\"",
			board.program, board.aptPackage)
	}
	return path, nil
}
