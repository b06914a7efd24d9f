//go:build linux

// Boot is the kernel's main package. It takes the machine from the firmware,
// brings the kernel's parts up in order, and starts the first program.
//
// It is linked by package image and entered at start, in assembly. The Go
// runtime never runs, and so neither does main.
package main

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/boot/internal/firmware"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/layout"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/console"
	"github.com/lagom-os/lagom/kernel/dev/screen/painter"
	"github.com/lagom-os/lagom/kernel/diag"
	"github.com/lagom-os/lagom/kernel/goruntime"
	"github.com/lagom-os/lagom/kernel/linux"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/net"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/selftest"
)

func main() {}

// For the entry code.
const (
	imageBase = layout.Base
	pageSize  = arch.PageSize
	stackSize = arch.StackSize
)

var (
	// bootStack is the boot CPU's. The linker aligns large variables well enough.
	bootStack arch.Stack
	// noLimit stands in for g until a CPU has a Context: its stack limit is 0.
	//lint:ignore U1000 the entry code's
	noLimit [4]uintptr
)

// findings are what each port's discover learns from the firmware.
type findings struct {
	memory  firmware.Ranges // free RAM, the image's included
	cpus    firmware.CPUs
	devices arch.Machine
	seed    []byte // the loader's random bytes, if any

	uartModel string // of the console's, or "" if there is none
	uartLine  arch.Line
	keyboard  string // or "" if there is none
}

var found findings

// bootFirst is where the boot CPU enters Go. The loader has left its tables at
// handOver, and the image at loadedAt.
//
//lint:ignore U1000 called from assembly
func bootFirst(handOver, loadedAt arch.Phys) {
	console.Init()
	attachFixedUART()
	kernel.TakeCPU(kernel.BootCPU, &bootStack)
	header := imageHeader()
	arch.InitPaging(arch.Image{
		Base: layout.Base, Phys: loadedAt,
		TextEnd: uintptr(header.TextEnd), ReadOnlyEnd: uintptr(header.ReadOnlyEnd), Size: uintptr(header.Size),
	})
	kernel.Symbols = section(header.Symbols)

	discover(handOver)
	must(found.devices.Init())
	findVirtio()
	reserve(loadedAt, header.Size)
	addMemory()
	kernel.StartScheduling()
	must(console.Start(found.uartLine))
	kernel.SetSleepRule(options.sleepRule)
	kernel.SeedRandom(found.seed)
	describeCPU(kernel.BootCPU)
	if options.idlePolls {
		arch.PollWhenIdle()
	}
	earlyDrill(options.drill)
	startCPUs()
	startKeyboard()
	describeMachine()
	painter.Start()
	diag.StartWatchdog(options.watchdog)

	total, _ := mem.Usage()
	kernel.Logf("Lagom on %s: %d of %d CPUs, %d MiB free, clock %h MHz, sleep rule %s",
		port, kernel.Online().Len(), found.cpus.Found, total>>20, arch.CounterHz()/10000, options.sleepRule.String())
	checkUARTLine()
	meetHostDuring(mountImage)
	dateFiles(bootDate)
	console.SetInputIsDevice(options.stdinIsDevice)
	if found.cpus.Found > abi.MaxCPUs {
		kernel.Logf("Lagom can use %d CPUs at most, and leaves the rest unused", abi.MaxCPUs)
	}
	if mode := loader.mode; loader.framebuffer != 0 && !mode.Usable() {
		kernel.Logf("the screen stays unused: Lagom cannot draw on %d by %d pixels of %d bytes, in rows of %d bytes",
			mode.Width, mode.Height, mode.PixelSize, mode.Pitch)
	}
	drill(options.drill)
	selftest.AtBoot(wantsTest)
	if options.trace {
		diag.TraceRun()
	}

	mountShares(section(header.Shares))
	net.Start(&options.network)
	diag.SetLab(diag.Lab{Machine: &machine, Spin: selftest.Spin, Probe: selftest.Probe, SelfTest: selftest.Serve})
	goruntime.Start(section(header.Runtimes), options.goRuntime)
	arch.HandleSyscalls(linux.Syscall)
	proc.Start(&proc.Boot{Command: section(header.Command), Time: bootDate, WakeEarly: options.wakeEarly,
		RuntimeFor: goruntime.For, Finish: finish})
	kernel.Idle()
}

func mountImage() {
	header := imageHeader()
	mountFiles(section(header.Archive), proc.FirstDir(section(header.Command)))
}

// finish follows the end of the first program.
func finish(status uint8) {
	diag.DumpRun()
	if options.network.Relayed {
		kernel.AwaitPowerOff(status)
	}
	kernel.PowerOff(status)
}

func section(s layout.Section) []byte {
	return unsafe.Slice((*byte)(arch.At(layout.Base+uintptr(s.Offset))), s.Size)
}

func must(err error) {
	if err != nil {
		kernel.Fatalf("cannot boot: %s", err.Error())
	}
}

// reserve keeps a stretch of RAM from the allocator.
func reserve(start arch.Phys, size uint64) {
	if !found.memory.Remove(firmware.RangeAt(uint64(start), size)) {
		kernel.Fatalf("cannot boot: the firmware's memory map has too many pieces")
	}
}

func addMemory() {
	for _, r := range found.memory.All() {
		arch.MapMemory(arch.Phys(r.Start), r.End-r.Start)
		mem.Add(arch.Phys(r.Start), arch.Phys(r.End))
	}
	if total, _ := mem.Usage(); total < layout.LeastMemory {
		kernel.Fatalf("too little memory: %d MiB is free beside the image, and Lagom needs %d MiB", total>>20, layout.LeastMemory>>20)
	}
}

// A launch is what a starting CPU needs. They start one at a time.
type launch struct {
	stack   *arch.Stack
	id      abi.CPU
	skew    time.Duration // how far ahead it found its clock
	err     error         // why it cannot run
	arrived atomic.Bool
}

var starting launch

// startTimeOut is generous, since an emulated CPU may have to wait for the host.
const startTimeOut = 5 * time.Second

func startCPUs() {
	entry := secondaryEntry()
	for _, hardwareID := range found.cpus.IDs[:found.cpus.Count] {
		id := abi.CPU(kernel.Online().Len())
		if hardwareID == arch.HardwareID() || id == abi.MaxCPUs {
			continue
		}
		starting.stack, starting.id = mem.New[arch.Stack](mem.Vital), id
		starting.arrived.Store(false)
		was := arch.DisableInterrupts()
		if err := arch.StartCPU(hardwareID, entry, startTimeOut, awaitArrival); err != nil {
			kernel.Fatalf("cannot start cpu%d (hardware id %x): %s", id, hardwareID, err.Error())
		}
		was.Restore()
		if starting.err != nil {
			kernel.Fatalf("cannot start cpu%d: %s (it is off by %d ns)", id, starting.err.Error(), int(starting.skew))
		} else if starting.skew != 0 {
			kernel.Logf("cpu%d's clock was off by %d ns, and has been corrected", id, int(starting.skew))
		}
	}
}

// awaitArrival is one turn of the boot CPU's wait for another.
func awaitArrival() (arrived bool) {
	arch.ShareClock()
	return starting.arrived.Load()
}

// bootOther is where each of the other CPUs enters Go.
//
//lint:ignore U1000 called from assembly
func bootOther() {
	kernel.TakeCPU(starting.id, starting.stack)
	starting.skew, starting.err = arch.MatchClock()
	if starting.err != nil { // the boot CPU reports it, since this one cannot yet stop the others
		starting.arrived.Store(true)
		arch.Freeze()
	}
	kernel.StartScheduling()
	describeCPU(starting.id)
	starting.arrived.Store(true)
	kernel.Idle()
}
