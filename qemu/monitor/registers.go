package monitor

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/layout"
)

// registers are what matters of one CPU's.
type registers struct {
	pc, fp              uint64
	user, interruptsOff bool
}

// A port says how to read what "info registers" prints, and where QEMU loads an image.
type port struct {
	pc, fp, flags, user *regexp.Regexp
	interruptsOff       func(flags uint64) bool
	loadAddress         uint64
}

var ports = map[image.Arch]port{
	image.AMD64: {
		// Outside long mode the names begin with E.
		pc: register(`[RE]IP`), fp: register(`[RE]BP`), flags: register(`[RE]FL`), user: regexp.MustCompile(`\bCPL=3\b`),
		interruptsOff: func(flags uint64) bool { return flags&(1<<9) == 0 }, // IF
		loadAddress:   layout.LoadAddressAMD64,
	},
	image.ARM64: {
		pc: register(`PC`), fp: register(`X29`), flags: register(`PSTATE`), user: regexp.MustCompile(`\bEL0t\b`),
		interruptsOff: func(flags uint64) bool { return flags&(1<<7) != 0 }, // I
		loadAddress:   1<<30 + layout.Alignment,                             // in the virt board's RAM, past its boot code
	},
}

func register(name string) *regexp.Regexp {
	return regexp.MustCompile(`\b` + name + `=([0-9a-f]{1,16})\b`)
}

func (p port) parse(text string) (r registers, err error) {
	value := func(register *regexp.Regexp) (n uint64) {
		if match := register.FindStringSubmatch(text); match != nil {
			n, _ = strconv.ParseUint(match[1], 16, 64) // the pattern admits nothing else
		} else {
			err = fmt.Errorf("cannot read the registers in %.60q", text)
		}
		return n
	}
	r = registers{value(p.pc), value(p.fp), p.user.MatchString(text), p.interruptsOff(value(p.flags))}
	return r, err
}

// directMap is where the kernel sees physical memory.
const directMap = 0xffff800000000000

// physical translates an address of the kernel's. QEMU would do so with the
// rights of what the CPU is running, which may be a program.
func (p port) physical(address uint64) (_ uint64, ok bool) {
	if address >= layout.Base {
		return address - layout.Base + p.loadAddress, true
	}
	return address - directMap, address >= directMap
}
