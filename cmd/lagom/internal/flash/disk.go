package flash

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// sectorSize is the one that an image's partition table counts in.
const sectorSize = 512

// A Disk is what the host knows of a device.
type Disk struct {
	Path    string
	Model   string
	Size    int64
	BuiltIn bool // the host does not know it for a stick, a card or a file

	partOf     string // the whole disk, if this is a partition
	readOnly   bool
	sectorSize int64 // 0 for a file
	uses       []use
}

// A use is something that the host is doing with a disk or a part of it.
type use struct {
	device     string
	mountPoint string // or else
	other      string // such as "swap space"
}

func (u use) String() string {
	if u.mountPoint != "" {
		return fmt.Sprintf("%s is mounted on %s", u.device, u.mountPoint)
	}
	return fmt.Sprintf("%s is %s", u.device, u.other)
}

func (u use) bySystem() bool {
	return slices.Contains([]string{"/", "/boot", "/boot/efi", "/boot/internal/firmware", "/efi", "/home", "/usr", "/var"}, u.mountPoint) ||
		strings.HasPrefix(u.mountPoint, "/System/")
}

var errNoDisk = errors.New("it is neither a disk nor a regular file")

// refusal says why an image of that size must not be written to d, if it must not.
func (d Disk) refusal(size int64, allowBuiltIn bool) error {
	switch system := slices.IndexFunc(d.uses, use.bySystem); {
	case system >= 0:
		return fmt.Errorf("it is a system disk: %v", d.uses[system])
	case d.partOf != "":
		return fmt.Errorf("it is a partition, and an image takes a whole disk, such as %s", d.partOf)
	case len(d.uses) > 0 && d.uses[0].mountPoint != "":
		return fmt.Errorf("%v; unmount it first", d.uses[0])
	case len(d.uses) > 0:
		return fmt.Errorf("it is in use: %v", d.uses[0])
	case d.readOnly:
		return errors.New("it is read-only; a card may have a switch for that")
	case d.Size < size:
		return fmt.Errorf("it is too small: it has %s bytes, and the image %s", humanize.Comma(d.Size), humanize.Comma(size))
	case d.sectorSize > sectorSize:
		return fmt.Errorf("its sectors have %d bytes, and an image needs %d", d.sectorSize, sectorSize)
	case d.BuiltIn && !allowBuiltIn: // last, so that the flag is suggested only where it would help
		return fmt.Errorf("it is one of this computer's own disks (%s, %s), and not a stick or a card; to erase it all the same, add -built-in",
			d.Model, humanize.Bytes(uint64(d.Size)))
	}
	return nil
}
