package multiboot

import (
	"encoding/binary"
	"reflect"
	"slices"
	"testing"

	"github.com/lagom-os/lagom/boot/internal/firmware"
	"github.com/lagom-os/lagom/kernel/dev/screen"
)

func words(values ...uint32) []byte {
	b, _ := binary.Append(nil, binary.LittleEndian, values)
	return b
}

func tag(kind uint32, body []byte) []byte {
	return slices.Concat(words(kind, uint32(8+len(body))), body, make([]byte, -len(body)&7))
}

func information(tags ...[]byte) []byte { return slices.Concat(words(0, 0), slices.Concat(tags...)) }

var (
	memory  = tag(6, words(24, 0, 0, 0, 0x9f000, 0, 1, 0, 0, 1, 0, 2, 2, 0))
	oldRoot = tag(14, []byte("old"))
	newRoot = tag(15, []byte("new"))
)

// pixels is a framebuffer at 256 GiB.
func pixels(depth, kind uint32) []byte { return tag(8, words(0, 0x40, 4096, 1000, 700, depth|kind<<8)) }

func TestParse(t *testing.T) {
	for _, test := range []struct {
		name  string
		input []byte
		want  Info
	}{
		{"memory above 4 GiB", information(tag(1, []byte("line")), memory), Info{Memory: []Memory{{Size: 0x9f000, Kind: freeRAM}, {Start: 1 << 32, Size: 2 << 32, Kind: 2}}}},
		{"entries of another size", information(tag(6, words(32, 0, 0, 0, 1, 0, 1, 0, 0, 0))), Info{}},
		{"only the old ACPI root", information(oldRoot), Info{ACPIRoot: []byte("old")}},
		{"the new root after the old", information(oldRoot, newRoot), Info{ACPIRoot: []byte("new")}},
		{"the new root before the old", information(newRoot, oldRoot), Info{ACPIRoot: []byte("new")}},
		{"a framebuffer above 4 GiB", information(pixels(15, 1)), Info{Framebuffer: 256 << 30, Mode: screen.Mode{Width: 1000, Height: 700, PixelSize: 2, Pitch: 4096}}},
		{"a text mode", information(pixels(16, 2)), Info{}},
		{"after the end", information(tag(0, nil), oldRoot), Info{}},
		{"a tag of no size", information(words(1, 0), oldRoot), Info{}},
		{"cut short", information(oldRoot, memory[:40]), Info{ACPIRoot: []byte("old")}},
		{"empty tags", information(tag(6, nil), tag(8, nil)), Info{}},
	} {
		if got := Parse(test.input); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v, want %+v", test.name, got, test.want)
		}
	}
}

func TestAddFree(t *testing.T) {
	const reserved = 2
	ram := Memory{Start: 16, Size: 84, Kind: freeRAM}
	for _, test := range []struct {
		name    string
		entries []Memory
		want    []firmware.Range
	}{
		{"a claim that is listed first", []Memory{{Start: 50, Size: 10, Kind: reserved}, ram}, []firmware.Range{{Start: 16, End: 50}, {Start: 60, End: 100}}},
		{"a claim up to the last address", []Memory{ram, {Start: 50, Size: 1<<64 - 50, Kind: reserved}}, []firmware.Range{{Start: 16, End: 50}}},
		{"a claim past it", []Memory{ram, {Start: 50, Size: 1<<64 - 1, Kind: reserved}}, []firmware.Range{{Start: 16, End: 50}}},
		{"RAM past it", []Memory{ram, {Start: 200, Size: 1<<64 - 1, Kind: freeRAM}}, []firmware.Range{{Start: 16, End: 100}}},
	} {
		var free firmware.Ranges
		if !AddFree(&free, test.entries) || !slices.Equal(free.All(), test.want) {
			t.Errorf("%s: got %v, want %v", test.name, free.All(), test.want)
		}
	}
}
