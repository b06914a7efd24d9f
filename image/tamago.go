package image

import (
	"bytes"
	"debug/elf"
	"debug/gosym"
	"errors"
	"slices"
	"strings"
)

// TamaGo is a fork of Go for bare metal. Its programs all say GOOS=tamago, but
// each links its own layer below the runtime: a board's drivers, or a few Linux
// system calls. Only the second kind can run in user mode, and only it has a
// function with this suffix, whichever package provides the layer.
const tamaGoLinuxMark = ".sys_clock_gettime"

var errTamaGoBoard = errors.New("the ELF file is a TamaGo program for a board: it has no function sys_clock_gettime, " +
	"so it drives hardware itself, which Lagom's programs cannot; build it for Linux user space, " +
	"with TamaGo's user/linux in place of the board's package")

// isTamaGoForLinux looks in the table that Go keeps for backtraces, which even a
// stripped program has.
func isTamaGoForLinux(file []byte) bool {
	f, err := elf.NewFile(bytes.NewReader(file))
	if err != nil {
		return false
	}
	section := f.Section(".gopclntab")
	if section == nil {
		return false
	}
	data, err := section.Data()
	if err != nil {
		return false
	}
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, 0))
	return err == nil && slices.ContainsFunc(table.Funcs, func(f gosym.Func) bool { return strings.HasSuffix(f.Name, tamaGoLinuxMark) })
}
