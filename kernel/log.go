package kernel

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/text"
)

// A Console is where the kernel's own messages go.
type Console interface {
	// Log prints a line and keeps it for dmesg. It never sleeps.
	Log(stream abi.Stream, line Line)
	// Seize follows the stop of every other CPU. It breaks the console's locks,
	// and has all further output sent at once, without interrupts or tasks.
	Seize()
	// HasHost reports whether a host keeps the output, once the machine is off.
	HasHost() bool
	// Close sends what is waiting and, to a host, the exit status. It follows Seize.
	Close(status uint8)
}

var console Console

// SetConsole is the boot's first act, so that whatever fails can say so.
func SetConsole(c Console) { console = c }

// MaxPrint is the most bytes that are printed at once.
const MaxPrint = 256

// A Line is text that ends in a newline. It is passed by value, since a slice of
// the stack would escape through an interface.
type Line struct {
	Text [MaxPrint]byte
	Len  int
}

// Logf prints a line on the log's stream, and keeps it for dmesg. It never
// sleeps. Package text has the verbs.
func Logf(format string, args ...any) { Reportf(abi.KernelLog, format, args...) }

// Reportf is Logf for a line that belongs on another stream.
func Reportf(stream abi.Stream, format string, args ...any) {
	var line Line
	n := len(text.Append(line.Text[:0:MaxPrint-1], format, args...))
	line.Text[n], line.Len = '\n', n+1
	console.Log(stream, line)
}
