package image

import (
	"bytes"
	"debug/elf"
	"fmt"

	"github.com/lagom-os/lagom/boot/layout"
)

// linked is a kernel as the linker left it, laid out as in memory.
type linked struct {
	arch   Arch
	memory []byte // from layout.Base

	entry, textEnd, readOnlyEnd uint64 // offsets in memory
}

func load(file []byte) (*linked, error) {
	f, err := elf.NewFile(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	l := &linked{arch: AMD64, entry: f.Entry - layout.Base}
	if f.Machine == elf.EM_AARCH64 {
		l.arch = ARM64
	}
	for _, p := range f.Progs {
		if p.Type != elf.PT_LOAD {
			continue
		}
		start := p.Vaddr - layout.Base
		end := pageUp(start + p.Memsz)
		if end > layout.MaxKernel {
			return nil, fmt.Errorf("the kernel takes more than %d MiB", layout.MaxKernel>>20)
		}
		l.memory = append(l.memory, make([]byte, int(end)-len(l.memory))...)
		copy(l.memory[start:], file[p.Off:p.Off+p.Filesz])
		if p.Flags&elf.PF_X != 0 {
			l.textEnd = end
		} else if p.Flags&elf.PF_W == 0 {
			l.readOnlyEnd = end
		}
	}
	clear(l.memory[:layout.TextOffset])
	return l, nil
}
