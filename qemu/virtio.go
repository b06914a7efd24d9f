package qemu

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/internal/abi"
)

// A Share is a folder of the host's that the machine may reach, by 9P.
// Its mount tag is abi.ShareTag and its index in Machine.Shares.
type Share struct {
	Path     string
	ReadOnly bool
}

// shareFlags returns QEMU's arguments for m.Shares: the folders, and the devices that serve them.
func (m Machine) shareFlags() (folders, devices []string) {
	for i, share := range m.Shares {
		tag := fmt.Sprint(abi.ShareTag, i)
		// Files get the owner and mode that QEMU's user would give them. A folder may span
		// file systems, whose inode numbers are then kept apart. Only a comma needs escaping.
		backend := fmt.Sprintf("local,id=%s,security_model=none,multidevs=remap,path=%s", tag, strings.ReplaceAll(share.Path, ",", ",,"))
		if share.ReadOnly {
			backend += ",readonly=on"
		}
		folders = append(folders, "-fsdev", backend)
		devices = append(devices, m.virtioDevice("virtio-9p", "fsdev="+tag+",mount_tag="+tag)...)
	}
	return folders, devices
}

// virtioDevice returns the arguments for a modern device of some model, on the bus that m's board has.
func (m Machine) virtioDevice(model, options string) []string {
	if m.lacksPCI() {
		return []string{"-global", "virtio-mmio.force-legacy=off", "-device", model + "-device," + options}
	}
	return []string{"-device", model + "-pci,disable-legacy=on," + options}
}

func (m Machine) lacksPCI() bool { return m.boardName() == "microvm" }

// boardName returns the type of machine that QEMU makes: the last that any -M names.
func (m Machine) boardName() string {
	name, _, _ := strings.Cut(boards[m.Arch].machine, ",")
	for i := 1; i < len(m.Extra); i++ {
		if !slices.Contains([]string{"-M", "--M", "-machine", "--machine"}, m.Extra[i-1]) {
			continue
		}
		for place, option := range strings.Split(m.Extra[i], ",") {
			if value, named := strings.CutPrefix(option, "type="); named || place == 0 && !strings.Contains(option, "=") {
				name = value
			}
		}
	}
	return name
}
