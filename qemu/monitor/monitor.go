// Package monitor asks QEMU what each CPU of a Lagom machine is doing. It needs
// no help from the kernel, which may be stuck or may never have started.
package monitor

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/layout"
)

// Describe pauses the machine whose QMP monitor is at conn, and returns some lines
// on each CPU. The kernel's ELF file is at path. After an error, the lines are
// those that it had by then.
func Describe(conn io.ReadWriter, arch image.Arch, cpus int, path string) (lines []string, err error) {
	m := machine{port: ports[arch]}
	if m.kernel, err = loadKernel(path); err != nil {
		return nil, err
	}
	if m.qemu, err = stopMachine(conn); err != nil {
		return nil, err
	}
	return m.report(cpus)
}

type machine struct {
	port   port
	kernel *kernel
	qemu   *client
}

// A sight is what one CPU was doing at one moment.
type sight struct {
	doing    string
	details  []string
	inKernel bool // and not halted
}

func (m machine) report(cpus int) (lines []string, err error) {
	sights, err := m.look(cpus)
	consoleWaits := err == nil && byte(m.word(m.kernel.consoleWaits)) == 1
	if err == nil {
		m.followOutOfKernel(sights)
	}
	for cpu, s := range sights {
		lines = append(lines, fmt.Sprintf("cpu%d: %s", cpu, s.doing))
		for _, detail := range s.details {
			lines = append(lines, "    "+detail)
		}
	}
	if consoleWaits {
		lines = append(lines, "console: output is waiting for its device's interrupt")
	}
	return lines, err
}

func (m machine) look(cpus int) (sights []sight, err error) {
	for cpu := range cpus {
		text, err := m.qemu.ask(cpu, "info registers")
		if err != nil {
			return sights, err
		}
		r, err := m.port.parse(text)
		if err != nil {
			return sights, err
		}
		sights = append(sights, m.describe(cpu, r))
	}
	return sights, nil
}

// followOutOfKernel adds where a CPU went from the kernel, if it left. One look
// cannot tell a CPU that is stuck there from one that is taking an interrupt.
func (m machine) followOutOfKernel(sights []sight) {
	const looks, moment = 5, 10 * time.Millisecond
	for range looks {
		if !slices.ContainsFunc(sights, func(s sight) bool { return s.inKernel }) || m.qemu.runFor(moment) != nil {
			return
		}
		later, _ := m.look(len(sights)) // the first look stands, even if QEMU has now ended
		for cpu, now := range later {
			if s := &sights[cpu]; s.inKernel && !now.inKernel {
				s.details, s.inKernel = append(s.details, "a moment later: "+now.doing), false
			}
		}
	}
}

func (m machine) describe(cpu int, r registers) sight {
	frame := m.kernel.frame(r.pc)
	switch {
	case r.user:
		return sight{doing: fmt.Sprintf("in a program at %#x%s", r.pc, m.task(cpu))}
	case strings.HasPrefix(frame, "arch.halt "):
		return sight{doing: "halted, waiting for an interrupt"}
	case r.pc >= directMap && r.interruptsOff:
		return sight{"in the kernel with interrupts off" + m.task(cpu), m.backtrace(r), true}
	case r.pc >= directMap:
		return sight{"in the kernel" + m.task(cpu), m.backtrace(r), true}
	}
	// Until it has page tables, the kernel runs where it was loaded.
	if frame := m.kernel.frame(r.pc - m.port.loadAddress + layout.Base); frame != "" {
		return sight{doing: "in the kernel's entry code", details: []string{frame}}
	}
	return sight{doing: fmt.Sprintf("not started, or in the firmware, at %#x", r.pc)}
}

// word reads the kernel's memory. It gives 0 if it cannot, which ends any chain of pointers.
func (m machine) word(address uint64) uint64 {
	if at, ok := m.port.physical(address); ok {
		value, _ := m.qemu.word(at)
		return value
	}
	return 0
}

// task returns a clause that names what a CPU runs, if anything yet.
func (m machine) task(cpu int) string {
	k := m.kernel
	task := m.word(k.cpus + uint64(cpu)*k.cpuSize + k.current)
	if task == 0 {
		return ""
	}
	var name abi.Name
	for i := 0; i < len(name); i += 8 {
		binary.LittleEndian.PutUint64(name[i:], m.word(task+k.name+uint64(i)))
	}
	return fmt.Sprintf(", as task %d (%s)", abi.TaskID(m.word(task+k.id)), name.Bytes())
}

const maxFrames = 32

// backtrace follows the frame pointers as far as they lead through the kernel.
func (m machine) backtrace(r registers) []string {
	frames := []string{cmp.Or(m.kernel.frame(r.pc), fmt.Sprintf("%#x", r.pc))}
	for fp := r.fp; len(frames) < maxFrames; fp = m.word(fp) {
		frame := m.kernel.frame(m.word(fp+8) - 1) // the call, not the instruction after it
		if frame == "" {
			break
		}
		frames = append(frames, frame)
	}
	return frames
}
