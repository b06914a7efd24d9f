package disk

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/diskfs/go-diskfs/partition/gpt"
	"github.com/dustin/go-humanize"
)

// Check says why f is not the whole of a disk that Loader.Write made, if it is not.
//
// The partition table at a disk's start gives its size, and a second one lies at
// its very end. So a copy that stopped early is found out, even in a file that
// had its full length from the start. The partitions may have been changed since,
// as some firmware does when it boots from them.
func Check(f *os.File) error {
	const gptSignature, linuxImageMagic, linuxImageMagicAt = "EFI PART", "ARM\x64", 56
	info, err := f.Stat()
	if err != nil {
		return err
	}
	switch {
	case holds(f, linuxImageMagicAt, linuxImageMagic):
		return errors.New(`it is a Linux Image, which is for a board's loader to read from a file; "lagom image" makes a disk unless it is given -format linux`)
	case !holds(f, sectorSize, gptSignature):
		return errors.New(`it is not a disk image from "lagom image": it has no GUID partition table`)
	}
	table, err := gpt.Read(f, sectorSize, sectorSize)
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("it is cut short, within its partition table" + remedy)
	case err != nil, table.RecoveredFromBackup:
		return errors.New("its partition table is damaged" + remedy)
	case !slices.ContainsFunc(table.Partitions, isSystem):
		return fmt.Errorf(`it is not a disk image from "lagom image": it has no EFI system partition named %s`, systemName)
	}
	size := table.TotalSize()
	if uint64(info.Size()) < size {
		return fmt.Errorf("it is cut short: it has %s of its %s bytes%s", humanize.Comma(info.Size()), humanize.Comma(int64(size)), remedy)
	}
	if table.Verify(f, size) != nil {
		return errors.New("it is cut short or damaged: the partition table at its end is missing" + remedy)
	}
	return nil
}

const remedy = "; copy or make it again"

func isSystem(p *gpt.Partition) bool { return p.Type == gpt.EFISystemPartition && p.Name == systemName }

// holds reports whether f has text at an offset.
func holds(f *os.File, offset int64, text string) bool {
	found := make([]byte, len(text))
	_, err := f.ReadAt(found, offset)
	return err == nil && string(found) == text
}
