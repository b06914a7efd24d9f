package disk

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A platform is one of GRUB's builds.
type platform struct {
	name, aptPackage string
	modules          []string // beside commonModules
}

var (
	biosPlatform = platform{"i386-pc", "grub-pc-bin", []string{"biosdisk", "vbe"}}
	uefiPlatform = platform{"x86_64-efi", "grub-efi-amd64-bin", []string{"efi_gop"}}

	commonModules = []string{"part_gpt", "fat", "normal", "cpuid", "multiboot2", "boot", "serial", "terminal", "echo", "sleep"}
)

const (
	grubKernelPath = "/LAGOM/KERNEL"
	// The prefix names no drive, so GRUB takes the one that it came from.
	grubPrefix     = "(,gpt1)/LAGOM"
	grubScriptPath = "/LAGOM/GRUB.CFG"
)

// grubScript has no menu. It speaks for a kernel that cannot run at all, and
// sleeps after a failure because GRUB's prompt would clear the screen.
const grubScript = `if cpuid -l; then
	multiboot2 ` + grubKernelPath + `
	boot
else
	serial --speed=115200
	terminal_output --append serial
	echo "Lagom cannot boot: the CPU has no 64-bit mode"
fi
sleep --interruptible 86400
`

// A grub is the host's installation.
type grub struct {
	mkimage string // or "" if there is none
	library string // has a directory for each platform
}

// findGRUB looks for the platforms beside the program, as GRUB installs them.
func findGRUB() (g grub, missing []string) {
	g.library = "/usr/lib/grub"
	for _, name := range []string{"grub2-mkimage", "grub-mkimage"} {
		if path, err := exec.LookPath(name); err == nil {
			g.mkimage = path
		}
	}
	if g.mkimage == "" {
		missing = append(missing, "grub-common")
	} else if program, err := filepath.EvalSymlinks(g.mkimage); err == nil {
		g.library = filepath.Join(program, "../../lib/grub")
	}
	for _, p := range []platform{biosPlatform, uefiPlatform} {
		if _, err := os.Stat(filepath.Join(g.library, p.name, "kernel.img")); err != nil {
			missing = append(missing, p.aptPackage)
		}
	}
	return g, missing
}

func newGRUB(ctx context.Context) (*Loader, error) {
	g, missing := findGRUB()
	if len(missing) > 0 {
		return nil, fmt.Errorf("an amd64 disk needs GRUB for both BIOS and UEFI; install what is missing with \"apt install %s\" or your system's equivalent",
			strings.Join(missing, " "))
	}
	uefi, err := g.build(ctx, uefiPlatform)
	if err != nil {
		return nil, err
	}
	var bios biosLoader
	if bios.core, err = g.build(ctx, biosPlatform); err != nil {
		return nil, err
	}
	if bios.firstSector, err = os.ReadFile(filepath.Join(g.library, biosPlatform.name, "boot.img")); err != nil {
		return nil, err
	}
	if len(bios.firstSector) != sectorSize || len(bios.core) < sectorSize || len(bios.core) > biosSize {
		return nil, fmt.Errorf("GRUB's %s images have unexpected sizes, %d and %d bytes", biosPlatform.name, len(bios.firstSector), len(bios.core))
	}
	files := []bootFile{{"/EFI/BOOT/BOOTX64.EFI", uefi}, {grubScriptPath, []byte(grubScript)}}
	return &Loader{kernelPath: grubKernelPath, files: files, bios: &bios}, nil
}

// build returns a GRUB that needs no file but its script.
func (g grub) build(ctx context.Context, p platform) ([]byte, error) {
	dir, err := os.MkdirTemp("", "lagom-grub-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	output := filepath.Join(dir, "output") // it cannot write to a pipe
	flags := []string{"-O", p.name, "-d", filepath.Join(g.library, p.name), "-p", grubPrefix, "-o", output}
	said, err := exec.CommandContext(ctx, g.mkimage, slices.Concat(flags, commonModules, p.modules)...).CombinedOutput()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, fmt.Errorf("%s for %s: %w: %s", g.mkimage, p.name, err, bytes.TrimSpace(said))
	}
	return os.ReadFile(output)
}

// A biosLoader is GRUB's two stages for a legacy BIOS.
type biosLoader struct{ firstSector, core []byte }

// install tells each stage where the next lies, and writes them. GRUB's own
// installer does this only to a device of the host's.
func (b *biosLoader) install(disk io.WriterAt, coreAt int64) error {
	const (
		coreSectorField = 0x5c  // in the first sector
		driveCheck      = 0x66  // there too: a jump over the cure for a BIOS that misnames a hard disk
		codeSize        = 440   // of the first sector; the partition table has the rest
		restSectorField = 0x1f4 // in the core's first sector
		nop             = 0x90
	)
	first, core, sector := bytes.Clone(b.firstSector), bytes.Clone(b.core), uint64(coreAt/sectorSize)
	binary.LittleEndian.PutUint64(first[coreSectorField:], sector)
	first[driveCheck], first[driveCheck+1] = nop, nop
	binary.LittleEndian.PutUint64(core[restSectorField:], sector+1)
	if _, err := disk.WriteAt(first[:codeSize], 0); err != nil {
		return err
	}
	_, err := disk.WriteAt(core, coreAt)
	return err
}
