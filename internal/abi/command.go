package abi

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Command says how to start a program.
type Command struct {
	Dir      string   // its working directory, absolute
	Path     string   // its file in the image's archive, absolute
	Args     []string // from its own name on
	Env      []string
	Affinity CPUSet
}

// A CommandHeader begins a packed Command. Dir, Path, Args and Env follow it,
// each string ended by a NUL.
type CommandHeader struct {
	Affinity  CPUSet
	Args, Env uint32 // how many of each
}

// Pack returns c in the form that the kernel reads.
func (c *Command) Pack() ([]byte, error) {
	packed, err := binary.Append(nil, binary.LittleEndian, CommandHeader{c.Affinity, uint32(len(c.Args)), uint32(len(c.Env))})
	if err != nil {
		return nil, err
	}
	for _, s := range slices.Concat([]string{c.Dir, c.Path}, c.Args, c.Env) {
		if strings.ContainsRune(s, 0) {
			return nil, errors.New("an argument or environment variable holds a NUL byte")
		}
		packed = append(append(packed, s...), 0)
	}
	if len(packed) > MaxCommand {
		return nil, fmt.Errorf("the arguments and environment exceed %d KiB", MaxCommand>>10)
	}
	return packed, nil
}
