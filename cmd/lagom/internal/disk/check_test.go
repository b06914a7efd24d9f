package disk

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/diskfs/go-diskfs/partition/gpt"
)

func TestCheckAcceptsOnlyAWholeLagomDisk(t *testing.T) {
	type change func(f *os.File, size int64) error
	cutTo := func(n int64) change { return func(f *os.File, _ int64) error { return f.Truncate(n) } }
	overwrite := func(at int64, text string) change {
		return func(f *os.File, _ int64) error {
			_, err := f.WriteAt([]byte(text), at)
			return err
		}
	}
	tests := []struct {
		name   string
		change change
		want   string
	}{
		{"whole", func(*os.File, int64) error { return nil }, ""},
		{"read back from a larger stick", func(f *os.File, size int64) error { return f.Truncate(size + mebibyte) }, ""},
		{"a partition changed by firmware", overwrite(systemStart+20*mebibyte, "NvVars"), ""},

		{"one byte short", func(f *os.File, size int64) error { return f.Truncate(size - 1) }, "cut short: it has"},
		{"cut in a partition", cutTo(10_000_000), "cut short: it has 10,000,000 of its"},
		{"cut in the list of partitions", cutTo(4096), "cut short, within its partition table"},
		{"cut in the table's header", cutTo(600), "cut short, within its partition table"},
		{"cut before the table", cutTo(sectorSize), "no GUID partition table"},
		{"empty", cutTo(0), "no GUID partition table"},
		{"cut, and padded with zeros", func(f *os.File, size int64) error {
			return errors.Join(f.Truncate(10_000_000), f.Truncate(size))
		}, "the partition table at its end is missing"},
		{"a damaged header", overwrite(sectorSize+40, "junk"), "partition table is damaged"},
		{"a damaged list of partitions", overwrite(2*sectorSize, "junk"), "partition table is damaged"},
		{"a Linux Image", overwrite(56, "ARMd"), "-format linux"},
		{"another system's disk", func(f *os.File, size int64) error {
			other := partition(1, "EFI", gpt.EFISystemPartition, systemStart, 2*mebibyte)
			table := gpt.Table{LogicalSectorSize: sectorSize, PhysicalSectorSize: sectorSize, Partitions: []*gpt.Partition{other}}
			return table.Write(f, size)
		}, "no EFI system partition named Lagom"},
	}
	for arch, loader := range map[string]*Loader{
		"amd64": {kernelPath: grubKernelPath, bios: &biosLoader{make([]byte, sectorSize), make([]byte, sectorSize)}},
		"arm64": {kernelPath: "/EFI/BOOT/BOOTAA64.EFI"},
	} {
		for _, test := range tests {
			t.Run(arch+"/"+test.name, func(t *testing.T) {
				f, err := os.Create(filepath.Join(t.TempDir(), "disk"))
				check(t, err)
				defer f.Close()
				check(t, loader.Write(f, []byte("kernel")))
				info, err := f.Stat()
				check(t, err)
				check(t, test.change(f, info.Size()))
				if err := Check(f); (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
					t.Errorf("the error is %v, want %q", err, test.want)
				}
			})
		}
	}
}
