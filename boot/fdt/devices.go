package fdt

import "errors"

// The models, as "compatible" properties name them.
const (
	gicV3 = "arm,gic-v3"
	pl011 = "arm,pl011"
	pl031 = "arm,pl031"
	timer = "arm,armv8-timer"
)

var (
	errNoGIC    = errors.New("the device tree has no GICv3 interrupt controller")
	errGICv2    = errors.New("the interrupt controller is a GICv2, and Lagom needs a GICv3 (in QEMU, -M virt,gic-version=3)")
	errGICReg   = errors.New("the device tree does not say where the GIC's distributor and redistributors are")
	errNoUART   = errors.New("the device tree has no PL011 serial port")
	errUARTReg  = errors.New("the device tree does not say where the PL011 is")
	errUARTIRQ  = errors.New("the device tree gives the PL011 no interrupt")
	errTimerIRQ = errors.New("the device tree gives the virtual timer no interrupt")
)

func (m *Machine) findGIC(c *cursor) error {
	if !c.seekDevice(gicV3) {
		if c.seekDevice("arm,cortex-a15-gic") || c.seekDevice("arm,gic-400") {
			return errGICv2
		}
		return errNoGIC
	}
	distributor, reg, ok := c.cutRegion(c.property("reg"))
	if !ok {
		return errGICReg
	}
	m.GICDistributor = distributor
	for range c.countAt(c.depth, "#redistributor-regions", 1) {
		r, rest, ok := c.cutRegion(reg)
		if !ok || !m.GICRedistributors.Add(r) {
			return errGICReg
		}
		reg = rest
	}
	if len(m.GICRedistributors.All()) == 0 {
		return errGICReg
	}
	return nil
}

func (m *Machine) findUART(c *cursor) error {
	named := c.seekPath(stdoutPath(c)) && c.isDevice(pl011)
	if !named && !c.seekDevice(pl011) {
		return errNoUART
	}
	registers, _, ok := c.cutRegion(c.property("reg"))
	if !ok {
		return errUARTReg
	}
	m.UART.Base = registers.Start
	if m.UART.IRQ, ok = intID(c.property("interrupts"), 0); !ok {
		return errUARTIRQ
	}
	return nil
}

// stdoutPath returns the path of the boot loader's console, or "".
func stdoutPath(c *cursor) string {
	if !c.seekPath("/chosen") {
		return ""
	}
	path, _, _ := cut(c.text("stdout-path"), ':') // line settings may follow
	if path != "" && path[0] != '/' && c.seekPath("/aliases") {
		return c.text(path)
	}
	return path
}

func (m *Machine) findTimer(c *cursor) error {
	if !c.seekDevice(gicV3) {
		return errNoGIC
	}
	cells := c.countAt(c.depth, "#interrupt-cells", interruptCells)
	if !c.seekDevice(timer) {
		return errTimerIRQ
	}
	place := c.index("interrupt-names", "virt")
	if place < 0 {
		place = 2 // after the secure and the non-secure physical timer
	}
	var ok bool
	if m.TimerIRQ, ok = intID(c.property("interrupts"), place*int(cells)*cellSize); !ok {
		return errTimerIRQ
	}
	return nil
}

func (m *Machine) findRTC(c *cursor) {
	if c.seekDevice(pl031) {
		registers, _, _ := c.cutRegion(c.property("reg"))
		m.RTC = registers.Start
	}
}

// A GIC's interrupt is written as its kind, its number among that kind, and flags.
const (
	interruptCells = 3

	kindSPI, firstSPI, countSPI = 0, 32, 988 // shared between CPUs
	kindPPI, firstPPI, countPPI = 1, 16, 16  // private to each
)

// intID returns the GIC's number for the interrupt at an offset in an "interrupts" property.
func intID(interrupts []byte, offset int) (uint32, bool) {
	if offset+interruptCells*cellSize > len(interrupts) {
		return 0, false
	}
	switch kind, number := cell(interrupts, offset), cell(interrupts, offset+cellSize); {
	case kind == kindSPI && number < countSPI:
		return firstSPI + number, true
	case kind == kindPPI && number < countPPI:
		return firstPPI + number, true
	}
	return 0, false
}
