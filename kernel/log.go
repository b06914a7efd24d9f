package kernel

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/text"
)

// Logf prints a line on the log's stream, and keeps it for dmesg. It never
// sleeps. Package text has the verbs.
func Logf(format string, args ...any) { Reportf(abi.KernelLog, format, args...) }

// Reportf is Logf for a line that belongs on another stream.
func Reportf(stream abi.Stream, format string, args ...any) {
	var buffer [MaxPrint]byte
	line := text.Append(buffer[:0:MaxPrint-1], format, args...)
	line = buffer[:len(line)+1]
	line[len(line)-1] = '\n'

	console.lock.Lock()
	console.log.Drop(max(len(line)-console.log.Room(), 0))
	console.log.Write(line)
	console.lock.Unlock()
	Print(stream, line)
}

// ReadLog fills l with the next part of the log.
func ReadLog(l *abi.Log) {
	console.lock.Lock()
	defer console.lock.Unlock()
	n, next := console.log.Peek(l.Text[:], l.Offset)
	l.Len, l.Offset = uint32(n), next
}
