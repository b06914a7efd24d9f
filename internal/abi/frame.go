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

// Words with which a host tells the kernel of itself.
const (
	DateWord        = "date=host"    // it answers FrameAskDate
	StdinDeviceWord = "stdin=device" // its standard input is a character device, such as a terminal or /dev/null
)

// FastPort names a port of a virtio console, the fast line, that a host may offer. After FrameToFast
// the kernel's frames and data continue there, and standard input comes from there, without
// escapes or grants. The host's frames stay on the serial port, so no input can hold them up.
const FastPort = "lagom.streams"

// NumberSize is the bytes in a frame's number. They are never escaped, and the lowest comes first.
const NumberSize = 8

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
	Ports     Stream = 'p' // after RelayWord: a line such as 8080/tcp when a program opens a port to the network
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
	// FrameAskDate asks for one FrameDate.
	FrameAskDate = 'w'
	// FrameToFast is the last that the serial port sends before the fast line takes over.
	FrameToFast = 'v'
	// FrameToUART is the next that it sends, if any, as after a panic. Its number is
	// how many bytes the fast line is known to have carried. The serial port goes on
	// from there, and so may repeat some that the host has had.
	FrameToUART = 'u'
)

// The host's frames, which need no grant.
const (
	FrameEOF      = 'd' // there is no more input
	FrameSignal   = 's' // followed by one byte, never escaped: a HostSignal
	FrameEOFAfter = 'n' // followed by a number: the fast line's input ends after so many bytes in all
	FrameDate     = 't' // followed by a number: the nanoseconds since 1970
)

// A HostSignal is one that the host sends to the first program, by Linux's number.
type HostSignal byte

// The signals that the host sends.
const (
	SIGHUP  HostSignal = 1
	SIGINT  HostSignal = 2
	SIGQUIT HostSignal = 3
	SIGKILL HostSignal = 9
	SIGUSR1 HostSignal = 10
	SIGUSR2 HostSignal = 12
	SIGTERM HostSignal = 15
)

// GrantSize is the input that one FrameGrant allows.
const GrantSize = 2048

// FatalStatus is the exit status of a kernel that stops for a cause.
const FatalStatus = 125
