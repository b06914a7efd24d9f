//go:build linux

package proc

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"testing"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel/vm"
)

// It takes the steps of runtime/vdso_linux.go, with package elf's structs.
func TestGoFindsTheClockInTheVDSO(t *testing.T) {
	buildVDSO(0)
	image := vm.BytesOf(&vdso)
	if len(image) > arch.PageSize {
		t.Fatalf("the image has %d bytes", len(image))
	}
	read := func(at uint64, into any) {
		t.Helper()
		if _, err := binary.Decode(image[at:], binary.LittleEndian, into); err != nil {
			t.Fatal(err)
		}
	}

	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		t.Fatal(err)
	}
	segments := map[elf.ProgType]elf.ProgHeader{}
	for _, p := range file.Progs {
		segments[p.Type] = p.ProgHeader
	}
	if load := segments[elf.PT_LOAD]; load.Off != 0 || load.Vaddr != 0 || load.Memsz < uint64(len(image)) {
		t.Errorf("the loaded segment, %+v, must cover the code", load)
	}

	tables := map[elf.DynTag]uint64{}
	for at := segments[elf.PT_DYNAMIC].Off; ; at += 16 {
		var d elf.Dyn64
		if read(at, &d); elf.DynTag(d.Tag) == elf.DT_NULL {
			break
		}
		tables[elf.DynTag(d.Tag)] = d.Val
	}
	for _, tag := range []elf.DynTag{elf.DT_STRTAB, elf.DT_SYMTAB, elf.DT_HASH, elf.DT_VERDEF} {
		if tables[tag] == 0 {
			t.Fatalf("there is no %v", tag)
		}
	}

	var version struct {
		_, Flags, _, _ uint16
		_, _, Next     uint32
	}
	if read(tables[elf.DT_VERDEF], &version); elf.DynamicVersionFlag(version.Flags) != elf.VER_FLG_BASE || version.Next != 0 || tables[elf.DT_VERSYM] != 0 {
		t.Errorf("the versions, %+v, must be just the base, with no symbol tied to one", version)
	}

	var buckets, index uint32
	if read(tables[elf.DT_HASH], &buckets); buckets != 1 {
		t.Fatalf("there are %d buckets; with one, every name's hash leads to it", buckets)
	}
	found := map[string]uint64{}
	for read(tables[elf.DT_HASH]+8, &index); index != 0; read(tables[elf.DT_HASH]+12+4*uint64(index), &index) {
		var s elf.Sym64
		read(tables[elf.DT_SYMTAB]+uint64(index)*elf.Sym64Size, &s)
		name, _, _ := bytes.Cut(image[tables[elf.DT_STRTAB]+uint64(s.Name):], []byte{0})
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && elf.ST_BIND(s.Info) == elf.STB_GLOBAL && elf.SectionIndex(s.Shndx) != elf.SHN_UNDEF {
			found[string(name)] = s.Value
		}
	}
	at := found[goClockSymbol]
	if len(found) != 1 || at != uint64(unsafe.Offsetof(vdso.code)) || at%4 != 0 || !bytes.HasPrefix(image[at:], vdsoCode[:]) {
		t.Errorf("found %v, want just %s, at the code", found, goClockSymbol)
	}
}
