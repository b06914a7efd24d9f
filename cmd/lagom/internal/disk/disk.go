// Package disk makes the disk image that a machine's firmware boots Lagom from.
//
// It has a GUID partition table and these partitions:
//
//	EFI system   FAT32, with UEFI's default program: on arm64 the kernel itself,
//	             and on amd64 GRUB, with the kernel beside it
//	BIOS boot    on amd64, GRUB for a legacy BIOS, which the first sector loads
package disk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"

	"github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem/fat32"
	"github.com/diskfs/go-diskfs/partition/gpt"
	"github.com/lagom-os/lagom/image"
)

const (
	sectorSize = 512
	mebibyte   = 1 << 20

	// The partition tables take the first and the last MiB.
	systemStart = mebibyte
	// With fewer clusters than this gives, firmware takes FAT32 for FAT16.
	leastSystemSize = 34 * mebibyte
	biosSize        = mebibyte

	systemName = "Lagom" // in the partition table
)

// A Loader is what starts the kernel on one architecture.
type Loader struct {
	kernelPath string
	files      []bootFile
	bios       *biosLoader // nil if there is only UEFI
}

// A bootFile is one in the system partition.
type bootFile struct {
	path string
	data []byte
}

// NewLoader prepares the loader for an architecture. If that takes a package
// that the host lacks, the error names it.
func NewLoader(ctx context.Context, arch image.Arch) (*Loader, error) {
	if arch == image.ARM64 {
		return &Loader{kernelPath: "/EFI/BOOT/BOOTAA64.EFI"}, nil
	}
	return newGRUB(ctx)
}

// Write fills an empty file with a disk that boots kernel, from image.Standalone.
func (l *Loader) Write(f *os.File, kernel []byte) error {
	files := append([]bootFile{{l.kernelPath, kernel}}, l.files...)
	systemSize := systemSizeFor(files)
	end := systemStart + systemSize
	table := gpt.Table{LogicalSectorSize: sectorSize, PhysicalSectorSize: sectorSize, ProtectiveMBR: true}
	table.Partitions = []*gpt.Partition{partition(1, systemName, gpt.EFISystemPartition, systemStart, end)}
	if l.bios != nil {
		table.Partitions = append(table.Partitions, partition(2, "GRUB", gpt.BIOSBoot, end, end+biosSize))
		if err := l.bios.install(f, end); err != nil {
			return err
		}
		end += biosSize
	}
	size := end + mebibyte
	if err := f.Truncate(size); err != nil {
		return err
	}
	if err := table.Write(f, size); err != nil {
		return fmt.Errorf("writing the partition table: %w", err)
	}
	if err := writeSystem(f, systemSize, files); err != nil {
		return fmt.Errorf("writing the system partition: %w", err)
	}
	return nil
}

// systemSizeFor leaves room for the allocation tables, which take at most a 64th.
func systemSizeFor(files []bootFile) int64 {
	var size int64
	for _, f := range files {
		size += int64(len(f.data))
	}
	return max(leastSystemSize, (size+size/32)/mebibyte*mebibyte+2*mebibyte)
}

func partition(index int, name string, kind gpt.Type, start, end int64) *gpt.Partition {
	return &gpt.Partition{Index: index, Name: name, Type: kind, Start: uint64(start / sectorSize), End: uint64(end/sectorSize - 1)}
}

func writeSystem(disk *os.File, size int64, files []bootFile) error {
	fat, err := fat32.Create(file.New(disk, false), size, systemStart, sectorSize, "LAGOM", false)
	if err != nil {
		return err
	}
	for _, f := range files {
		if err := fat.Mkdir(path.Dir(f.path)); err != nil {
			return err
		}
		w, err := fat.OpenFile(f.path, os.O_CREATE|os.O_RDWR)
		if err != nil {
			return err
		}
		_, err = w.Write(f.data)
		if err := errors.Join(err, w.Close()); err != nil {
			return err
		}
	}
	return nil
}
