package qemu

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"regexp"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// boardsWithVirtio matches the types of machine that are known to have a bus for it.
var boardsWithVirtio = regexp.MustCompile(`^(q35|pc|virt|microvm)(-.*)?$`)

// fastLineFlags give the machine the port abi.FastPort, on QEMU's second descriptor after the
// standard three. Without ioeventfd, QEMU sends output on the thread of the CPU that kicks. That
// needs no interrupt, and so does not disturb measurements or counts of instructions.
func (m Machine) fastLineFlags() []string {
	if !boardsWithVirtio.MatchString(m.boardName()) {
		return nil
	}
	flags, options := []string{"-chardev", "socket,id=lagom-streams,fd=4"}, "id=lagom-serial,max_ports=2"
	if m.lacksPCI() {
		flags = append(flags, "-global", "virtio-mmio.ioeventfd=off")
	} else {
		options += ",ioeventfd=off"
	}
	flags = append(flags, m.virtioDevice("virtio-serial", options)...)
	return append(flags, "-device", "virtserialport,bus=lagom-serial.0,nr=1,chardev=lagom-streams,name="+abi.FastPort)
}

// decodeOutput passes on a machine's output, from the UART and from the fast line as its frames
// say, up to the exit frame or QEMU's end. It holds one buffer, so a slow writer slows the machine.
func decodeOutput(d *Decoder, uartOutput io.Reader, fast *os.File) error {
	uart := bufio.NewReaderSize(uartOutput, 32<<10)
	for !d.exited {
		if _, err := uart.Peek(1); err != nil {
			return nil // Run says why QEMU went
		}
		waiting, _ := uart.Peek(uart.Buffered())
		n, toFast, err := d.decode(waiting)
		uart.Discard(n)
		if err == nil && toFast {
			err = decodeFast(d, uart, fast)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var errOutputLost = errors.New("QEMU ended before it had passed on all of the machine's output")

// decodeFast passes on the fast line's output until that ends, or the kernel
// goes back to the UART. It leaves uart at the byte that comes next.
func decodeFast(d *Decoder, uart *bufio.Reader, fast *os.File) error {
	var resumeAt int64
	resumed := make(chan bool, 1)
	go func() {
		at, ok := awaitReturn(uart)
		if ok {
			fast.SetReadDeadline(time.Now()) // to end the loop below
		}
		resumeAt = at
		resumed <- ok
	}()

	var received int64
	for buffer := make([]byte, 64<<10); ; {
		n, readErr := fast.Read(buffer)
		received += int64(n)
		if _, err := d.Write(buffer[:n]); err != nil || d.exited {
			return err
		}
		if readErr != nil {
			break
		}
	}
	if !<-resumed {
		return nil
	}
	if received >= resumeAt {
		uart.Discard(int(received - resumeAt)) // the UART repeats these
		return nil
	}
	fast.SetReadDeadline(time.Time{})
	_, err := io.CopyN(d, fast, resumeAt-received)
	if err == io.EOF {
		return errOutputLost
	}
	return err
}

// awaitReturn waits for the UART's next frame. If that is abi.FrameToUART, it returns its number.
func awaitReturn(uart *bufio.Reader) (resumeAt int64, ok bool) {
	frame, err := uart.Peek(2 + abi.NumberSize)
	number, ok := bytes.CutPrefix(frame, []byte{abi.Escape, abi.FrameToUART})
	if err != nil || !ok {
		return 0, false
	}
	defer uart.Discard(len(frame))
	return int64(binary.LittleEndian.Uint64(number)), true
}
