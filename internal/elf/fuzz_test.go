package elf

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"reflect"
	"slices"
	"testing"
)

// FuzzParse checks what Segments promises, and that the segments are the file's own.
func FuzzParse(f *testing.F) {
	f.Add(build(func(s *sample) { s.addSegments(2) }))
	f.Add(build(func(s *sample) { s.addSegments(14) }))
	f.Add(build(func(s *sample) { s.progs[0].Filesz = 176 })) // it holds the program headers
	f.Add(build(func(s *sample) { s.progs[1].Vaddr = 1<<64 - 2*pageSize }))
	f.Fuzz(func(t *testing.T, file []byte) {
		var p Program
		if Parse(file, AMD64, &p) != nil {
			return
		}
		free := uint64(0)
		for _, s := range p.Segments() {
			end := (s.Address + s.Size + pageSize - 1) &^ (pageSize - 1)
			if s.Address < free || end <= s.Address || uint64(len(s.Data)) > s.Size {
				t.Fatalf("accepted %+v", p.Segments())
			}
			free = end
		}
		if !slices.ContainsFunc(p.Segments(), func(s Segment) bool { return s.Execute && p.Entry-s.Address < s.Size }) {
			t.Errorf("the entry %#x is in no executable segment of %+v", p.Entry, p.Segments())
		}
		want, table := segmentsOf(t, file)
		if !reflect.DeepEqual(p.Segments(), want) {
			t.Errorf("got %+v, want %+v", p.Segments(), want)
		}
		if p.Headers != 0 && !slices.ContainsFunc(want, func(s Segment) bool {
			return p.Headers-s.Address < uint64(len(s.Data)) && bytes.HasPrefix(s.Data[p.Headers-s.Address:], table)
		}) {
			t.Errorf("the program headers are not at %#x", p.Headers)
		}
	})
}

// segmentsOf reads a sound file by debug/elf's structs. It also returns the program headers.
func segmentsOf(t *testing.T, file []byte) (segments []Segment, table []byte) {
	var header elf.Header64
	if _, err := binary.Decode(file, binary.LittleEndian, &header); err != nil {
		t.Fatal(err)
	}
	progs := make([]elf.Prog64, header.Phnum)
	size, err := binary.Decode(file[header.Phoff:], binary.LittleEndian, progs)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range progs {
		if elf.ProgType(p.Type) != elf.PT_LOAD || p.Memsz == 0 {
			continue
		}
		flags := elf.ProgFlag(p.Flags)
		if p.Filesz == 0 {
			p.Off = 0 // it means nothing
		}
		data := file[min(p.Off, uint64(len(file))):][:p.Filesz]
		segments = append(segments, Segment{p.Vaddr, p.Memsz, p.Off, p.Filesz, data, flags&elf.PF_R != 0, flags&elf.PF_W != 0, flags&elf.PF_X != 0})
	}
	return segments, file[header.Phoff:][:size]
}
