package image

import (
	"errors"
	"fmt"

	"github.com/lagom-os/lagom/kernel/elf"
)

var machines = map[Arch]elf.Machine{AMD64: elf.AMD64, ARM64: elf.ARM64}

// ExecutableArch returns the architecture that can run file. It asks the
// kernel's own reader, whose error it wraps in advice.
func ExecutableArch(file []byte) (Arch, error) {
	var err error
	for arch, machine := range machines {
		if err = elf.Parse(file, machine, new(elf.Program)); err == nil {
			return arch, nil
		}
		if err != elf.ErrArchitecture {
			break
		}
	}
	return "", fmt.Errorf("%w; %s", err, remedy(err))
}

func remedy(err error) string {
	switch {
	case errors.Is(err, elf.ErrNotELF):
		return "name a Go package, or an executable built with GOOS=linux CGO_ENABLED=0"
	case errors.Is(err, elf.ErrTruncated):
		return "copy or build it again"
	case errors.Is(err, elf.ErrArchitecture):
		return "build it with GOARCH=amd64 or GOARCH=arm64"
	}
	return "build it with CGO_ENABLED=0 and -buildmode=exe"
}

// CheckExecutable says why a kernel for arch cannot run file, if it cannot.
func CheckExecutable(file []byte, arch Arch) error {
	actual, err := ExecutableArch(file)
	if err == nil && actual != arch {
		return fmt.Errorf("the ELF file is for %s and the machine is %s; use -arch %[1]s, or build it with GOARCH=%[2]s", actual, arch)
	}
	return err
}
