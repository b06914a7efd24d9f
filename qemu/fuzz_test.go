package qemu

import (
	"bytes"
	"slices"
	"testing"

	"github.com/lagom-os/lagom/internal/abi"
)

// FuzzDecoder checks that where the writes are cut changes nothing, and that any
// bytes come through a stream once they are escaped.
func FuzzDecoder(f *testing.F) {
	f.Add([]byte("\xfe?a\xfehb\xfeoc\xfe\xfe\xfegd\xfeee\xfelf\xfefg\xfeth\xfex\xfeoff\xfe?"), uint8(0))
	f.Fuzz(func(t *testing.T, serial []byte, size uint8) {
		if whole, cut := decodeAll(serial, len(serial)+1), decodeAll(serial, int(size)+1); whole != cut {
			t.Errorf("in one write %+v, but in writes of %d %+v", whole, int(size)+1, cut)
		}
		escaped := bytes.ReplaceAll(serial, []byte{abi.Escape}, []byte{abi.Escape, abi.Escape})
		framed := slices.Concat([]byte{abi.Escape, abi.FrameHello, abi.Escape, byte(abi.Stdout)}, escaped, []byte{abi.Escape, abi.FrameExit, size})
		if got, want := decodeAll(framed, int(size)+1), (decoded{streams: [5]string{string(serial)}, status: int(size), exited: true}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

type decoded struct {
	streams        [5]string
	status         int
	exited, failed bool
}

func decodeAll(serial []byte, size int) (result decoded) {
	var streams [len(result.streams)]bytes.Buffer
	d := Decoder{Stdout: &streams[0], Stderr: &streams[1], Log: &streams[2], Fatal: &streams[3], Trace: &streams[4]}
	for chunk := range slices.Chunk(serial, size) {
		if _, err := d.Write(chunk); err != nil {
			result.failed = true
			break
		}
	}
	for i := range streams {
		result.streams[i] = streams[i].String()
	}
	result.status, result.exited = d.Exit()
	return result
}
