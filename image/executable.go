package image

import (
	"bytes"
	"debug/buildinfo"
	debugelf "debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/lagom-os/lagom/internal/elf"
)

var machines = map[Arch]elf.Machine{AMD64: elf.AMD64, ARM64: elf.ARM64}

// ExecutableArch returns the architecture that can run file. It asks the
// kernel's own reader, and wraps that one's errors in advice.
func ExecutableArch(file []byte) (Arch, error) {
	arch, err := parseExecutable(file)
	if err == nil && lacksItsEnd(file) {
		err = elf.ErrTruncated
	}
	switch system := builtFor(file); {
	case system == "tamago" && err != elf.ErrTruncated && !isTamaGoForLinux(file):
		return "", errTamaGoBoard // whatever else is wrong follows from that
	case err != nil:
		return "", fmt.Errorf("%w; %s", err, remedy(err))
	case system != "linux" && system != "tamago":
		return "", fmt.Errorf("the ELF file is for %s; build it with GOOS=linux", system)
	}
	return arch, nil
}

// CheckExecutable says why a kernel for arch cannot run file, if it cannot.
func CheckExecutable(file []byte, arch Arch) error {
	actual, err := ExecutableArch(file)
	if err == nil && actual != arch {
		return fmt.Errorf("the ELF file is for %s and the machine is %s; use -arch %[1]s, or build it with GOARCH=%[2]s", actual, arch)
	}
	return err
}

func parseExecutable(file []byte) (Arch, error) {
	for arch, machine := range machines {
		if err := elf.Parse(file, machine, new(elf.Program)); err != elf.ErrArchitecture {
			return arch, err
		}
	}
	return "", elf.ErrArchitecture
}

// lacksItsEnd finds a cut in the sections that are not loaded, which the kernel never reads.
func lacksItsEnd(file []byte) bool {
	f, err := debugelf.NewFile(bytes.NewReader(file))
	if err != nil {
		return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	}
	return slices.ContainsFunc(f.Sections, func(s *debugelf.Section) bool {
		return s.Type != debugelf.SHT_NOBITS && s.Offset+s.FileSize > uint64(len(file))
	})
}

// builtFor returns a Go program's GOOS. Any other is taken to be for Linux.
func builtFor(file []byte) string {
	if info, err := buildinfo.Read(bytes.NewReader(file)); err == nil {
		for _, setting := range info.Settings {
			if setting.Key == "GOOS" {
				return setting.Value
			}
		}
	}
	return "linux"
}

func remedy(err error) string {
	switch err {
	case elf.ErrNotELF:
		return "name a Go package, or an executable built with GOOS=linux CGO_ENABLED=0"
	case elf.ErrTruncated:
		return "copy or build it again"
	case elf.ErrArchitecture:
		return "build it with GOARCH=amd64 or GOARCH=arm64"
	}
	return "build it with CGO_ENABLED=0 and -buildmode=exe"
}
