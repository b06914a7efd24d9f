package monitor

import (
	"debug/dwarf"
	"debug/elf"
	"debug/gosym"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const module = "github.com/lagom-os/lagom/"

// A kernel is what its ELF file tells of it.
type kernel struct {
	lines         *gosym.Table
	cpus, cpuSize uint64 // the address of kernel.cpus, and the size of each
	consoleWaits  uint64 // the address of console.awaitsInterrupt

	// Offsets: of the running task's address in a cpu, and of a task's id and name.
	current, id, name uint64
}

var errStripped = errors.New("the kernel's file lacks a symbol or a type")

func loadKernel(path string) (*kernel, error) {
	file, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	symbols, err := file.Symbols()
	if err != nil {
		return nil, err
	}
	address := func(name string) uint64 {
		if i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == module+name }); i >= 0 {
			return symbols[i].Value
		}
		return 0
	}
	k := &kernel{cpus: address("kernel.cpus"), consoleWaits: address("kernel/dev/console.awaitsInterrupt")}
	text, table := file.Section(".text"), file.Section(".gopclntab")
	if k.cpus == 0 || k.consoleWaits == 0 || text == nil || table == nil {
		return nil, errStripped
	}
	data, err := table.Data()
	if err != nil {
		return nil, err
	}
	if k.lines, err = gosym.NewTable(nil, gosym.NewLineTable(data, text.Addr)); err != nil {
		return nil, err
	}
	types, err := file.DWARF()
	if err != nil {
		return nil, err
	}
	return k, k.findOffsets(types)
}

func (k *kernel) findOffsets(types *dwarf.Data) (err error) {
	offset := func(t dwarf.Type, path ...string) (sum uint64) {
		for _, name := range path {
			f := field(t, name)
			if f == nil {
				err = errStripped
				return 0
			}
			t, sum = f.Type, sum+uint64(f.ByteOffset)
		}
		return sum
	}
	cpu := structNamed(types, module+"kernel.cpu")
	if cpu == nil {
		return errStripped
	}
	idle := offset(cpu, "idle") // which is a Task
	k.cpuSize, k.current = uint64(cpu.Size()), offset(cpu, "hardware", "current")
	k.id, k.name = offset(cpu, "idle", "sched", "ID")-idle, offset(cpu, "idle", "name")-idle
	return err
}

func structNamed(types *dwarf.Data, name string) dwarf.Type {
	for r := types.Reader(); ; {
		e, err := r.Next()
		if e == nil || err != nil {
			return nil
		}
		if e.Tag == dwarf.TagStructType && e.Val(dwarf.AttrName) == name {
			t, _ := types.Type(e.Offset)
			return t
		}
	}
}

func field(t dwarf.Type, name string) *dwarf.StructField {
	switch t := t.(type) {
	case *dwarf.TypedefType:
		return field(t.Type, name)
	case *dwarf.StructType:
		if i := slices.IndexFunc(t.Field, func(f *dwarf.StructField) bool { return f.Name == name }); i >= 0 {
			return t.Field[i]
		}
	}
	return nil
}

// frame names the instruction at pc as the kernel's own backtraces do, or returns "".
func (k *kernel) frame(pc uint64) string {
	file, line, function := k.lines.PCToLine(pc)
	if function == nil {
		return ""
	}
	return strings.ReplaceAll(fmt.Sprintf("%s  %s:%d", function.Name, file, line), module, "")
}
