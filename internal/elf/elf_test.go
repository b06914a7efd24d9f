package elf

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"
)

func TestGoProgramsAgreeWithDebugELF(t *testing.T) {
	dir := t.TempDir()
	source, binary := filepath.Join(dir, "main.go"), filepath.Join(dir, "main")
	if err := os.WriteFile(source, []byte("package main\nfunc main() {}\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for arch, machine := range map[string]Machine{"amd64": AMD64, "arm64": ARM64} {
		build := exec.Command("go", "build", "-buildmode=exe", "-o", binary, source)
		build.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		file, err := os.ReadFile(binary)
		if err != nil {
			t.Fatal(err)
		}
		oracle, err := elf.NewFile(bytes.NewReader(file))
		if err != nil {
			t.Fatal(err)
		}
		want := Program{Entry: oracle.Entry, HeaderCount: len(oracle.Progs)}
		for _, p := range oracle.Progs {
			switch p.Type {
			case elf.PT_PHDR:
				want.Headers = p.Vaddr
			case elf.PT_LOAD:
				data, _ := io.ReadAll(p.Open())
				want.segments[want.count] = Segment{p.Vaddr, p.Memsz, p.Off, p.Filesz, data, p.Flags&elf.PF_R != 0, p.Flags&elf.PF_W != 0, p.Flags&elf.PF_X != 0}
				want.count++
			}
		}
		var got Program
		if err := Parse(file, machine, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v; headers at %#x, want %#x; %d segments, want %d", arch, err, got.Headers, want.Headers, got.count, want.count)
		}
	}
}

// A sample is a small executable to edit.
type sample struct {
	elf.Header64
	progs []elf.Prog64
}

func build(edit func(*sample)) []byte {
	s := sample{
		elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: 2, Machine: 62, Entry: 0x1000, Phoff: 64, Phentsize: 56},
		[]elf.Prog64{
			{Type: 1, Flags: 5, Vaddr: 0x1000, Filesz: 8, Memsz: 0x1000},
			{Type: 1, Flags: 6, Vaddr: 0x2000, Off: 8, Filesz: 8, Memsz: 0x100},
		},
	}
	edit(&s)
	s.Phnum = uint16(len(s.progs))
	file, _ := binary.Append(nil, binary.LittleEndian, s.Header64)
	file, _ = binary.Append(file, binary.LittleEndian, s.progs)
	return file
}

func (s *sample) addSegments(count uint64) {
	for i := range count {
		s.progs = append(s.progs, elf.Prog64{Type: 1, Vaddr: (3 + i) << 12, Memsz: 1})
	}
}

func TestEachFaultHasItsError(t *testing.T) {
	good := build(func(*sample) {})
	for _, test := range []struct {
		name string
		file []byte
		want error
	}{
		{"good", good, nil},
		{"an empty segment", build(func(s *sample) { s.progs[1] = elf.Prog64{Type: 1} }), nil},
		{"zeros from beyond the file", build(func(s *sample) { s.progs[1].Off, s.progs[1].Filesz = 1<<20, 0 }), nil},
		{"16 segments", build(func(s *sample) { s.addSegments(14) }), nil},
		{"17 segments", build(func(s *sample) { s.addSegments(15) }), ErrTooMany},
		{"empty", nil, ErrNotELF},
		{"a script", []byte("#!/bin/sh\n"), ErrNotELF},
		{"half a header", good[:63], ErrTruncated},
		{"half a program header", good[:len(good)-1], ErrTruncated},
		{"headers that wrap", build(func(s *sample) { s.Phoff = 1<<64 - 8 }), ErrTruncated},
		{"data that wraps", build(func(s *sample) { s.progs[1].Off = 1<<64 - 4 }), ErrTruncated},
		{"arm64", build(func(s *sample) { s.Machine = 183 }), ErrArchitecture},
		{"32-bit", build(func(s *sample) { s.Ident[4] = 1 }), ErrArchitecture},
		{"big-endian", build(func(s *sample) { s.Ident[5] = 2 }), ErrArchitecture},
		{"PIE", build(func(s *sample) { s.Type = 3 }), ErrDynamic},
		{"an interpreter", build(func(s *sample) { s.progs[1].Type = 3 }), ErrDynamic},
		{"an object file", build(func(s *sample) { s.Type = 1 }), ErrNotExecutable},
		{"a segment that wraps", build(func(s *sample) { s.progs[1].Memsz = 1<<64 - 1 }), ErrOverflow},
		{"a segment in the last page", build(func(s *sample) { s.progs[1].Vaddr = 1<<64 - 0x1000 }), ErrOverflow},
		{"more data than memory", build(func(s *sample) { s.progs[1].Memsz = 7 }), ErrFileSize},
		{"out of order", build(func(s *sample) { s.progs[1].Vaddr = 0 }), ErrOrder},
		{"overlapping", build(func(s *sample) { s.progs[0].Memsz++ }), ErrOverlap},
		{"sharing a page", build(func(s *sample) { s.progs[0].Memsz, s.progs[1].Vaddr = 8, 0x1800 }), ErrOverlap},
		{"entry in data", build(func(s *sample) { s.Entry = 0x2000 }), ErrEntry},
		{"no segments", build(func(s *sample) { s.progs = nil }), ErrEntry},
	} {
		var p Program
		if err := Parse(test.file, AMD64, &p); err != test.want || p.Headers != 0 {
			t.Errorf("%s: got %v and headers at %#x, want %v and none", test.name, err, p.Headers, test.want)
		}
	}
}
