package qemu

import (
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
)

func numberFrame(kind byte, number uint64) string {
	return string(binary.LittleEndian.AppendUint64([]byte{abi.Escape, kind}, number))
}

// onFirstWrite calls do before it passes on anything.
type onFirstWrite struct {
	strings.Builder
	do func()
}

func (w *onFirstWrite) Write(p []byte) (int, error) {
	if w.Len() == 0 {
		w.do()
	}
	return w.Builder.Write(p)
}

func TestOutputIsWholeWhereverTheFastLineStops(t *testing.T) {
	const before, text, want = "\xfeh\xfev", "\xfeoab\xfe\xfecd\xfefpanic\xfex\x7d", "ab\xfecdpanic"
	// The kernel knows of so many bytes that they were sent, and the device has sent some more.
	for known := range len(text) {
		for sent := known; sent < len(text); sent++ {
			for _, uartLags := range []bool{false, true} {
				if uartLags && sent < len("\xfeoa") {
					continue // nothing would be written
				}
				ours, its, err := socketPair()
				if err != nil {
					t.Fatal(err)
				}
				uart, itsUART := io.Pipe()
				comeBack := func() { io.WriteString(itsUART, numberFrame(abi.FrameToUART, uint64(known))+text[known:]) }
				got := onFirstWrite{do: func() {}}
				if uartLags {
					got.do = func() { go comeBack() }
				}
				go func() {
					io.WriteString(itsUART, before)
					if !uartLags {
						io.WriteString(itsUART, numberFrame(abi.FrameToUART, uint64(known)))
					}
					its.WriteString(text[:sent])
					its.Close()
					if !uartLags {
						io.WriteString(itsUART, text[known:])
					}
				}()
				d := Decoder{Stdout: &got, Fatal: &got}
				ended := io.LimitReader(uart, int64(len(before)+len(numberFrame(0, 0))+len(text)-known))
				err = decodeOutput(&d, ended, ours)
				if status, _ := d.Exit(); err != nil || got.String() != want || status != abi.FatalStatus {
					t.Errorf("%d bytes known and %d sent: got %q, status %d, %v", known, sent, got.String(), status, err)
				}
				ours.Close()
				uart.Close()
			}
		}
	}
}

func TestEndOfTheFastLine(t *testing.T) {
	for _, test := range []struct {
		name, uart, fast string
		exited           bool
		want             error
	}{
		{"an exit", "", "\xfeoab\xfex\x00", true, nil},
		{"QEMU is killed", "", "\xfeoab", false, nil},
		{"QEMU drops what it had taken", numberFrame(abi.FrameToUART, 5) + "\xfex\x00", "\xfeoab", false, errOutputLost},
	} {
		ours, its, err := socketPair()
		if err != nil {
			t.Fatal(err)
		}
		its.WriteString(test.fast)
		its.Close()
		var got strings.Builder
		d := Decoder{Stdout: &got}
		err = decodeOutput(&d, iotest.OneByteReader(strings.NewReader("\xfeh\xfev"+test.uart)), ours)
		if err != test.want || d.exited != test.exited || got.String() != "ab" {
			t.Errorf("%s: got %q, exited %t, %v", test.name, &got, d.exited, err)
		}
		ours.Close()
	}
}

func TestFastInputIsUnescapedAndEndsWithItsSize(t *testing.T) {
	ours, its, err := socketPair()
	if err != nil {
		t.Fatal(err)
	}
	port, itsPort, err := socketPair()
	if err != nil {
		t.Fatal(err)
	}
	defer its.Close()
	defer itsPort.Close()
	data := strings.Repeat("a\xfe", 300_000) // more than a grant, or the socket, holds
	in := newInput(port, ours)
	in.isFast.Store(true)
	in.grant()
	go func() {
		defer ours.Close()
		defer port.Close()
		if err := in.forward(t.Context(), iotest.DataErrReader(strings.NewReader(data))); err != nil {
			t.Error(err)
		}
	}()
	if got, _ := io.ReadAll(its); string(got) != data {
		t.Errorf("the fast line carried %d bytes that are not the %d of the input", len(got), len(data))
	}
	if got, _ := io.ReadAll(itsPort); string(got) != numberFrame(abi.FrameEOFAfter, uint64(len(data))) {
		t.Errorf("the serial port carried %q", got)
	}
}

func TestFastLineSuitsTheBoard(t *testing.T) {
	for extra, want := range map[string]string{
		"":                                  "virtio-serial-pci",
		"-M hpet=off":                       "virtio-serial-pci",
		"-M microvm,pit=off":                "virtio-serial-device",
		"--machine pit=off,type=microvm":    "virtio-serial-device",
		"-M microvm -machine pc-i440fx-7.2": "virtio-serial-pci",
		"-M isapc":                          "",
	} {
		flags, got := Machine{Arch: image.AMD64, Extra: strings.Fields(extra)}.fastLineFlags(), ""
		if i := slices.Index(flags, "-device"); i >= 0 {
			got, _, _ = strings.Cut(flags[i+1], ",")
		}
		if got != want {
			t.Errorf("with %q the device is %q, want %q", extra, got, want)
		}
	}
}
