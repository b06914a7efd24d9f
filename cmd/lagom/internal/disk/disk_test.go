package disk

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem/fat32"
	"github.com/diskfs/go-diskfs/partition/gpt"
	"github.com/lagom-os/lagom/image"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDiskHoldsTheKernelWhateverItsSize(t *testing.T) {
	for _, size := range []int{1, 32*mebibyte - 1, 40 * mebibyte} {
		kernel := make([]byte, size)
		rand.NewChaCha8([32]byte{}).Read(kernel)
		f, err := os.Create(filepath.Join(t.TempDir(), "disk"))
		check(t, err)
		defer f.Close()
		loader, err := NewLoader(t.Context(), image.ARM64)
		check(t, err)
		check(t, loader.Write(f, kernel))

		table, err := gpt.Read(f, sectorSize, sectorSize)
		check(t, err)
		system := table.Partitions[0]
		fat, err := fat32.Read(file.New(f, true), system.GetSize(), system.GetStart(), sectorSize)
		check(t, err)
		r, err := fat.OpenFile("/EFI/BOOT/BOOTAA64.EFI", os.O_RDONLY)
		check(t, err)
		if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, kernel) || system.Type != gpt.EFISystemPartition {
			t.Errorf("%d bytes read back as %d (%v) from a partition of type %s", size, len(got), err, system.Type)
		}

		var first [sectorSize]byte
		_, err = f.ReadAt(first[:], system.GetStart())
		check(t, err)
		le := binary.LittleEndian
		const leastFAT32 = 65525
		if clusters := (le.Uint32(first[32:]) - uint32(le.Uint16(first[14:])) - 2*le.Uint32(first[36:])) / uint32(first[13]); clusters < leastFAT32 {
			t.Errorf("%d clusters are too few for FAT32", clusters)
		}
	}
}

func TestMissingPartsOfGRUBAreNamed(t *testing.T) {
	const program, bios, uefi = "bin/grub-mkimage", "lib/grub/i386-pc/kernel.img", "lib/grub/x86_64-efi/kernel.img"
	for want, files := range map[string][]string{
		"apt install grub-common":                      nil,
		`"apt install grub-pc-bin grub-efi-amd64-bin"`: {program},
		`"apt install grub-pc-bin"`:                    {program, uefi},
		`"apt install grub-efi-amd64-bin"`:             {program, bios},
		"for x86_64-efi: exit status 1: out of order":  {program, bios, uefi},
	} {
		root := t.TempDir()
		for _, name := range files {
			check(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
			check(t, os.WriteFile(filepath.Join(root, name), []byte("#!/bin/sh\necho out of order >&2; exit 1\n"), 0o755))
		}
		t.Setenv("PATH", filepath.Join(root, "bin"))
		if _, err := NewLoader(t.Context(), image.AMD64); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %q the error is %v, want %s", files, err, want)
		}
	}
}
