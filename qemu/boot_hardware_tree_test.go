//go:build boot

package qemu_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/u-root/u-root/pkg/dt"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/qemu"
)

// A virtTree is the device tree of QEMU's arm64 machine.
type virtTree struct{ *dt.FDT }

func cells(name string, values ...uint32) dt.Property { return dt.PropertyU32Array(name, values) }

func (t virtTree) set(node string, p dt.Property) {
	n, _ := t.NodeByName(node)
	n.Update(p)
}

func (t virtTree) add(n *dt.Node) { t.RootNode.Children = append(t.RootNode.Children, n) }

func (t virtTree) reserve(start, end uint64) {
	firmware := &dt.Node{Name: "firmware", Properties: []dt.Property{dt.PropertyRegion("reg", start, end-start)}}
	t.add(&dt.Node{Name: "reserved-memory", Children: []*dt.Node{firmware},
		Properties: []dt.Property{cells("#address-cells", 2), cells("#size-cells", 2), cells("ranges")}})
}

// editedTree returns the quoted path of a tree for two CPUs, after an edit.
func editedTree(t *testing.T, flags string, edit func(virtTree)) string {
	t.Helper()
	return strconv.Quote(writeTree(t, flags, edit))
}

func writeTree(t *testing.T, flags string, edit func(virtTree)) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "virt.dtb")
	m := qemu.Machine{Arch: image.ARM64, CPUs: 2, Memory: qemu.DefaultMemory}
	command := m.Command()
	command = slices.Concat(command[:slices.Index(command, "-kernel")], strings.Fields(flags), []string{"-M", "dumpdtb=" + path})
	if said, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	blob, err := os.ReadFile(path)
	check(t, err)
	tree, err := dt.ReadFDT(bytes.NewReader(blob))
	check(t, err)
	edit(virtTree{tree})
	var edited bytes.Buffer
	_, err = tree.Write(&edited)
	check(t, err)
	check(t, os.WriteFile(path, edited.Bytes(), 0o644))
	return path
}

// storesThenBoots returns QEMU's flags for a firmware that stores some words,
// each given as an address and a value, and goes on to QEMU's own loader.
func storesThenBoots(t *testing.T, stores ...[2]uint64) []string {
	const at, qemuLoader = 0x40100000, 0x40000000
	code, err := binary.Append(nil, binary.LittleEndian, []uint32{
		0x100000c2, //       adr x2, list
		0xa8c10440, // next: ldp x0, x1, [x2], #16
		0xb4000060, //       cbz x0, done
		0xb9000001, //       str w1, [x0]
		0x17fffffd, //       b   next
		0xd61f0020, // done: br  x1
	})
	check(t, err)
	code, err = binary.Append(code, binary.LittleEndian, append(stores, [2]uint64{0, qemuLoader}))
	check(t, err)
	path := filepath.Join(t.TempDir(), "firmware")
	check(t, os.WriteFile(path, code, 0o644))
	return []string{"-device", fmt.Sprintf("loader,file=%s,addr=%#x,cpu-num=0,force-raw=on", path, at)}
}

// QEMU's arm64 machines have no 16550, but one on a PCI card is the same to the
// kernel, once the firmware has placed it and the tree says where. As a DesignWare
// it is never busy, so that shows only that the driver's extra reads lose nothing.
func TestHardware16550OnARM64(t *testing.T) {
	for compatible, name := range map[string]string{"ns16550a": "16550", "snps,dw-apb-uart": "DesignWare 16550"} {
		t.Run(name, func(t *testing.T) { converseOnPCISerial(t, compatible, name) })
	}
}

func converseOnPCISerial(t *testing.T, compatible, name string) {
	const (
		configuration = 0x4010000000 + 1<<15 // of the card in slot 1
		command, bar  = configuration + 0x04, configuration + 0x10
		decodePorts   = 1
		ports, port   = 0x3eff0000, 0x1000
		spi           = 4
	)
	m := shellMachine(t, image.ARM64)
	m.Extra = append(storesThenBoots(t, [2]uint64{bar, port}, [2]uint64{command, decodePorts}),
		"-device", "pci-serial,addr=1,chardev=console", "-append", "selftest=off",
		"-dtb", writeTree(t, "", func(tree virtTree) {
			tree.add(&dt.Node{Name: "uart", Properties: []dt.Property{
				dt.PropertyString("compatible", compatible), dt.PropertyRegion("reg", ports+port, 8), cells("interrupts", 0, spi, 4),
			}})
			tree.set("chosen", dt.PropertyString("stdout-path", "/uart"))
		}))
	vm := startVM(t, image.ARM64, withoutSerial(m))
	_, err := vm.Console.ExpectString("lagom> ")
	check(t, err)
	_, err = vm.Console.Send("help; info -json; poweroff\r")
	check(t, err)
	_, err = vm.Console.ExpectString(`"serial_port":"` + name + `"`)
	check(t, err)
	check(t, vm.Wait())
}
