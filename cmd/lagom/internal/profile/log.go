package profile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// An address is an instruction's, in the guest.
type address uint64

// A block is instructions that QEMU translated together. Only the last can jump.
type block struct {
	instructions []address
	exit         exit
	maskings     []masking
}

// A masking is an instruction that turns interrupts off or on.
type masking struct {
	index int // in its block
	off   bool
}

// An exit is what a block's last instruction does to the call stack.
type exit uint8

const (
	byJump exit = iota // nothing
	byCall
	byReturn
	byTrapReturn
)

// exits has the mnemonics of both architectures, as Capstone spells them.
var exits = map[string]exit{
	"call": byCall, "callq": byCall, "bl": byCall, "blr": byCall,
	"ret": byReturn, "retq": byReturn,
	"iretq": byTrapReturn, "sysret": byTrapReturn, "sysretl": byTrapReturn, "sysretq": byTrapReturn, "eret": byTrapReturn,
}

// turnsOff has the instructions that mask interrupts and unmask them, an MSR by its register.
var turnsOff = map[string]bool{"cli": true, "daifset": true, "sti": false, "daifclr": false}

// A run is the first instructions of a block, executed once.
type run struct {
	*block
	length int
}

// A cpu is numbered as QEMU does.
type cpu int

// A follower hears what the CPUs do, in order. The log does not say whose a trap is.
type follower interface {
	ran(cpu, run)
	trapped(at address)
}

// A logReader decodes what QEMU writes for -d in_asm,exec,nochain,int.
//
// QEMU logs a block before it runs, and says afterwards if it stopped short, so
// a run is held back until the next one begins.
type logReader struct {
	follower
	translated *block            // listed, and yet to run
	blocks     map[uint64]*block // by the address of QEMU's own code for them
	held       run
	heldBy     cpu
	aborted    bool // arm64: the exception being described is a fault
}

// logFlags makes QEMU write what readLog reads, of the code in some spans.
func logFlags(path string, spans ...span) []string {
	var filter []string
	for _, s := range spans {
		filter = append(filter, fmt.Sprintf("%#x+%#x", s.start, s.end-s.start))
	}
	return []string{"-d", "in_asm,exec,nochain,int", "-dfilter", strings.Join(filter, ","), "-D", path}
}

func readLog(log io.Reader, f follower) error {
	r := logReader{follower: f, blocks: map[uint64]*block{}}
	lines := bufio.NewScanner(log)
	lines.Buffer(make([]byte, 1<<20), 1<<20)
	for n := 1; lines.Scan(); n++ {
		if err := r.decode(lines.Bytes()); err != nil {
			return fmt.Errorf("line %d of QEMU's log, %q: %w", n, lines.Bytes(), err)
		}
	}
	r.release()
	return lines.Err()
}

func (r *logReader) decode(line []byte) error {
	begins := func(prefix string) bool { return bytes.HasPrefix(line, []byte(prefix)) }
	switch {
	case begins("Trace "):
		return r.enter(line)
	case begins("IN:"):
		r.translated = new(block)
	case begins("0x") && r.translated != nil:
		return r.list(line)
	case begins("OBJD-T:"):
		return errors.New("this QEMU was built without a disassembler (Capstone)")
	case begins("Stopped execution of TB chain"):
		if at, err := hexAfter(line, "["); err != nil || r.held.length > 0 && r.held.instructions[0] == address(at) {
			r.held.length = 0
			return err
		}
	case begins("cpu_io_recompile:"):
		at, err := hexAfter(line, " to ")
		r.stopBefore(address(at))
		return err
	case begins("Taking exception"):
		r.aborted = bytes.Contains(line, []byte("[Data Abort]"))
	case begins("...with ELR"):
		at, err := hexAfter(line, "0x")
		r.trap(address(at), r.aborted)
		return err
	case bytes.Contains(line, []byte(": v=")):
		const firstInterrupt = 32 // of x86's vectors
		vector, vectorErr := hexAfter(line, " v=")
		at, err := hexAfter(line, " pc=")
		r.trap(address(at), vector < firstInterrupt)
		return errors.Join(vectorErr, err)
	}
	return nil
}

// list takes "ADDRESS:  BYTES  MNEMONIC OPERANDS". The rest of a long
// instruction's bytes have a line without a mnemonic.
func (r *logReader) list(line []byte) error {
	at, err := hexAfter(line, "0x")
	_, code, _ := bytes.Cut(line, []byte(":  "))
	_, text, _ := bytes.Cut(code, []byte("  "))
	words := strings.Fields(string(text))
	if len(words) == 0 {
		return err
	}
	b, name := r.translated, words[0]
	if name == "msr" && len(words) > 1 {
		name = strings.TrimSuffix(words[1], ",")
	}
	if off, masks := turnsOff[name]; masks {
		b.maskings = append(b.maskings, masking{len(b.instructions), off})
	}
	b.instructions, b.exit = append(b.instructions, address(at)), exits[name]
	return err
}

// enter takes "Trace CPU: 0xHOST [BASE/PC/FLAGS/CFLAGS]".
func (r *logReader) enter(line []byte) error {
	r.release()
	host, err := hexAfter(line, "0x")
	if err != nil {
		return err
	}
	r.heldBy = 0
	for _, digit := range line[len("Trace "):max(bytes.IndexByte(line, ':'), len("Trace "))] {
		r.heldBy = 10*r.heldBy + cpu(digit-'0')
	}
	if b := r.translated; b != nil && len(b.instructions) > 0 {
		r.blocks[host], r.translated = b, nil
	}
	b := r.blocks[host]
	if pc, err := hexAfter(line, "/"); err != nil || b == nil || b.instructions[0] != address(pc) {
		return errors.New("this block has not been listed")
	}
	r.held = run{b, len(b.instructions)}
	return nil
}

// trap notes an exception. An interrupt comes between blocks, and a fault within one.
func (r *logReader) trap(at address, fault bool) {
	if fault {
		r.stopBefore(at)
	}
	r.release()
	r.trapped(at)
}

func (r *logReader) stopBefore(at address) {
	if r.held.length == 0 {
		return
	}
	if i := slices.Index(r.held.instructions, at); i >= 0 {
		r.held.length = i
	}
}

func (r *logReader) release() {
	if r.held.length > 0 {
		r.ran(r.heldBy, r.held)
	}
	r.held = run{}
}

// hexAfter returns the hexadecimal number that follows the first label in line.
func hexAfter(line []byte, label string) (uint64, error) {
	_, rest, _ := bytes.Cut(line, []byte(label))
	end := 0
	for end < len(rest) && ('0' <= rest[end] && rest[end] <= '9' || 'a' <= rest[end] && rest[end] <= 'f') {
		end++
	}
	return strconv.ParseUint(string(rest[:end]), 16, 64)
}
