//go:build boot

// These tests reach into a running machine, as faulty hardware or firmware would.
package qemu_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
)

// A probed machine runs testdata/interrupts, with one of QEMU's control channels connected.
type probed struct {
	t       *testing.T
	channel net.Conn
	answers *bufio.Reader
	finish  func() outcome // lets the program go on
}

// probe returns once the program is waiting. The channel is "-qtest" or "-monitor".
func probe(t *testing.T, arch image.Arch, channel string, flags ...string) *probed {
	t.Helper()
	dir, err := os.MkdirTemp("", "probe") // t.TempDir's path can be too long for a socket
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	socket := filepath.Join(dir, "socket")
	listener, err := net.Listen("unix", socket)
	check(t, err)
	defer listener.Close()

	flags = append(flags, "-qemu", fmt.Sprintf("%s unix:%s -qtest-log none", channel, socket), "./testdata/interrupts")
	cmd := lagomRun(t, arch, flags...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	check(t, err)
	pipe, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	stdout := bufio.NewReader(pipe)
	p := &probed{t: t, finish: func() outcome {
		stdin.Close()
		rest, _ := io.ReadAll(stdout)
		cmd.Wait()
		t.Logf("-- stdout --\n%s-- stderr --\n%s", rest, &stderr)
		return outcome{t: t, stdout: string(rest), stderr: stderr.String(), status: cmd.ProcessState.ExitCode()}
	}}
	if line, _ := stdout.ReadString('\n'); line != "ready\n" {
		t.Fatalf("the program did not start: status %d", p.finish().status)
	}
	p.channel, err = listener.Accept()
	check(t, err)
	t.Cleanup(func() { p.channel.Close() })
	check(t, p.channel.SetDeadline(time.Now().Add(bootTimeout)))
	p.answers = bufio.NewReader(p.channel)
	return p
}

// ask sends a command, and returns the rest of the next line that begins with prefix.
func (p *probed) ask(prefix, format string, args ...any) string {
	p.t.Helper()
	_, err := fmt.Fprintf(p.channel, format+"\n", args...)
	check(p.t, err)
	for {
		line, err := p.answers.ReadString('\n')
		check(p.t, err)
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			return strings.TrimSpace(rest)
		}
	}
}

func (p *probed) write(address uint64, value uint32) { p.ask("OK", "writel %#x %#x", address, value) }

func (p *probed) read(address uint64) uint32 {
	value, err := strconv.ParseUint(p.ask("OK", "readl %#x", address), 0, 32)
	check(p.t, err)
	return uint32(value)
}

// The registers of the distributor of QEMU's GICv3, and the IDs of its serial port and of the streams' PCI slot.
const (
	gicGroups, gicEnable, gicPend = 0x8000080, 0x8000100, 0x8000200
	gicTriggers, gicRoutes        = 0x8000c00, 0x8006000
	serialID, streamsID           = 33, 36
)

// inject raises interrupt n on a CPU, and returns once it has been taken.
func (p *probed) inject(arch image.Arch, cpu, n uint64) {
	if arch == image.AMD64 {
		p.write(0xfee00000|cpu<<12, uint32(n)) // a message-signalled interrupt
		return
	}
	word, bit := n/32*4, uint32(1)<<(n%32)
	hasDriver := n == serialID || n == streamsID
	if !hasDriver {
		p.write(gicRoutes+8*n, uint32(cpu))
		p.write(gicGroups+word, p.read(gicGroups+word)|bit)
		p.write(gicEnable+word, bit)
	}
	p.write(gicPend+word, bit)
	for !hasDriver && p.read(gicEnable+word)&bit != 0 { // the kernel masks what it does not know
	}
}

func TestBootSurvivesEveryStrayInterrupt(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		const cpus, first, last = 3, 32, 255
		p := probe(t, arch, "-qtest", "-cpus", strconv.Itoa(cpus))
		for cpu := range uint64(cpus) {
			for n := uint64(first); n <= last; n++ {
				p.inject(arch, cpu, n)
			}
		}
		// Each has been counted only if the one before it was ended.
		const all = last - first + 1
		want := []uint64{all - 2, all - 2, all - 2} // less the serial port's and the streams'
		if arch == image.AMD64 {
			want = []uint64{all - 4, all - 2, all - 2} // less the timer's, the IPI, and on CPU 0 those two
		}
		var got []uint64
		for _, c := range rows[abi.Counters](t, p.finish().succeeds().stdout, "Strays") {
			got = append(got, c.Strays)
		}
		if !slices.Equal(got, want) {
			t.Errorf("the CPUs counted %d strays, want %d", got, want)
		}
	})
}

func TestHardware8259sAreMovedOffTheExceptions(t *testing.T) {
	p := probe(t, image.AMD64, "-monitor", "-qemu", "-M firmware=bios-256k.bin")
	for _, pic := range []string{"pic0:", "pic1:"} {
		wantMatch(t, p.ask(pic, "info pic"), `imr=ff .*irq_base=e[08] `)
	}
	p.finish().succeeds()
}

func TestHardwareMachineCheckIsReported(t *testing.T) {
	const status = 0xb200000000000135 // valid, uncorrected and enabled, and the context is corrupt
	p := probe(t, image.AMD64, "-monitor")
	_, err := fmt.Fprintf(p.channel, "mce 1 3 %#x 0x5 0 0\n", uint64(status))
	check(t, err)
	io.Copy(io.Discard, p.answers) // until QEMU has gone
	wantMatch(t, p.finish().exits(abi.FatalStatus).stderr,
		fmt.Sprintf(`^kernel panic: the hardware reports an error \(machine check\), with status %#x$`, uint64(status)), `^on cpu1, `, `^every CPU has stopped$`)
}

func TestHardwareTriggerFollowsTheDeviceTree(t *testing.T) {
	const word, edgeBit = gicTriggers + serialID/16*4, 2 << (serialID % 16 * 2)
	for name, test := range map[string]struct{ flags, left, want uint32 }{
		"level where firmware left edge": {4, edgeBit, 0},
		"edge":                           {1, 0, edgeBit},
	} {
		t.Run(name, func(t *testing.T) {
			tree := editedTree(t, "", func(tree virtTree) { tree.set("pl011@9000000", cells("interrupts", 0, 1, test.flags)) })
			firmware := strings.Join(storesThenBoots(t, [2]uint64{word, uint64(test.left)}), " ")
			p := probe(t, image.ARM64, "-qtest", "-qemu", "-dtb "+tree+" "+firmware)
			if got := p.read(word) & edgeBit; got != test.want {
				t.Errorf("the serial port's bits in ICFGR are %#x, want %#x", got, test.want)
			}
			p.finish().succeeds()
		})
	}
}

func TestBootPollingCPUsNeedNoIPI(t *testing.T) {
	const wakeUps = 300 // the program's
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		woken := func(word string) abi.Counters {
			o := boot(t, arch, "-append", word, "-qemu", "-icount shift=3,sleep=off", "./testdata/interrupts")
			return rows[abi.Counters](t, o.succeeds().stdout, "Doorbells")[1]
		}
		if c := woken("idle=halt"); c.IPIs < wakeUps || c.Doorbells != 0 {
			t.Errorf("a halting CPU took %d IPIs and %d rings, for %d wake-ups", c.IPIs, c.Doorbells, wakeUps)
		}
		// It still needs an IPI while it is busy, as when the program starts.
		if c := woken("idle=poll"); c.IPIs > wakeUps/4 || c.Doorbells+c.IPIs < wakeUps {
			t.Errorf("a polling CPU took %d IPIs and %d rings, for %d wake-ups", c.IPIs, c.Doorbells, wakeUps)
		}
	})
}

func TestBootPollingCPUsLoseNoWakeUp(t *testing.T) {
	eachArch(t, func(t *testing.T, arch image.Arch) {
		// Unmapping memory and discarding a trace each wait until every CPU has answered.
		const commands = "trace start && selftest wakestorm && tour 1 && trace clear"
		o := script(t, arch, commands, "-append", "idle=poll watchdog=off", "-add", "./testdata/tour")
		wantMatch(t, o.succeeds().stdout, `^--- PASS: TestWakeStorm`)
	})
}
