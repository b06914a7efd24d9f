package arch

// Drivers name the hardware that the kernel is using.
type Drivers struct {
	Clock      string // the counter behind Uptime
	Frequency  string // where the counter's frequency came from
	Timer      string
	Interrupts string // the controller
	Starter    string // how the other CPUs are started, or ""
}

// A Message is a message-signalled interrupt (MSI): a device raises it by storing Data at Address.
type Message struct {
	Address Phys
	Data    uint32
}
