package abi

// There is one serial port. With FramedWord on the boot line it carries
// several streams, kept apart by frames: Escape, then one of the bytes below.
// Every other byte is data, and a data byte equal to Escape is sent twice.
// Without the word the port carries plain text, with CR before each LF.
const (
	FramedWord = "console=framed"
	Escape     = 0xfe // never occurs in UTF-8
)

// TraceWord on the boot line has the kernel trace the first program, and print
// the dump when that ends.
const TraceWord = "trace=on"

// A Stream is a frame from the kernel that says where the data after it
// belongs. Data before the first, such as the firmware's, belongs to the log.
type Stream byte

// The streams.
const (
	Stdout    Stream = 'o'
	Stderr    Stream = 'e'
	KernelLog Stream = 'l' // the boot log and the self-tests
	Fatal     Stream = 'f' // what is never hidden: why the kernel stops, or the report of a stall
	TraceDump Stream = 't' // after TraceWord
)

// The kernel's other frames.
const (
	// FrameHello is the kernel's first frame. The host sends nothing before it.
	FrameHello = 'h'
	// FrameGrant lets the host send GrantSize more bytes of input, counted
	// before escaping. Input never exceeds the grants, so the kernel always
	// has room for it and a FrameSignal is never stuck behind it. The first
	// grant comes when a program first asks for input.
	FrameGrant = 'g'
	// FrameExit is followed by one byte, never escaped: the first program's
	// exit status, 128 plus the signal that ended it, or FatalStatus. The
	// machine then powers off. A run that ends without this frame has failed.
	FrameExit = 'x'
)

// The host's frames, which need no grant.
const (
	FrameEOF    = 'd' // there is no more input
	FrameSignal = 's' // followed by one byte, never escaped: a HostSignal
)

// A HostSignal is one that the host sends to the first program, by Linux's number.
type HostSignal byte

// The signals that the host sends.
const (
	SIGHUP  HostSignal = 1
	SIGINT  HostSignal = 2
	SIGQUIT HostSignal = 3
	SIGUSR1 HostSignal = 10
	SIGUSR2 HostSignal = 12
	SIGTERM HostSignal = 15
)

// GrantSize is the input that one FrameGrant allows.
const GrantSize = 2048

// FatalStatus is the exit status of a kernel that stops for a cause.
const FatalStatus = 125
