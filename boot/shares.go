//go:build linux

package main

import (
	"errors"
	"unsafe"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/text"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/virtio"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vfs/ninep"
)

// A sharedFolder is all that one of the host's folders needs for as long as the machine runs.
type sharedFolder struct {
	fs     ninep.FS
	volume vfs.Volume
	mount  vfs.Mount
}

var (
	errNoShareDevice = errors.New("the machine has no virtio device for it")
	errShareMemory   = errors.New("there is too little memory")
	errNoSharePlace  = errors.New("the directory that holds it cannot be found")
)

// mountShares mounts the host's folders over whatever has their paths.
func mountShares(packed []byte) {
	if len(packed) == 0 {
		return
	}
	devices := findShareDevices()
	shares := abi.Shares(unsafe.String(&packed[0], len(packed)))
	for _, device := range &devices {
		share, rest, ok := shares.Cut()
		if !ok {
			return
		}
		if err := mountShare(share, device); err != nil {
			kernel.Fatalf("cannot share %s: %s", share.Path, err.Error())
		}
		shares = rest
	}
}

// findShareDevices returns them by the index in their mount tags. Any may be missing.
func findShareDevices() (devices [abi.MaxShares]*virtio.Device) {
	const room = len(abi.ShareTag) + 3 // a digit more than any index has
	for device := range virtio.Devices(virtio.NineP) {
		var got, wanted [room]byte
		tag, err := ninep.MountTag(device, got[:])
		if err != nil {
			kernel.Logf("a 9P device stays unused: %s", err.Error())
			continue
		}
		for i := range devices {
			if string(tag) == string(text.Append(wanted[:0], "%s%d", abi.ShareTag, i)) {
				devices[i] = device
			}
		}
	}
	return devices
}

func mountShare(share abi.Share, device *virtio.Device) error {
	if device == nil {
		return errNoShareDevice
	}
	f := mem.New[sharedFolder](mem.Vital)
	if f == nil {
		return errShareMemory
	}
	root, err := f.fs.Attach(device)
	if err != nil {
		return err
	}
	path := vfs.PathOf(share.Path)
	defer path.Free()
	place, failure := vfs.Files.WalkToPlace(vfs.Files.Root(), &path)
	if failure != 0 {
		return errNoSharePlace
	}
	defer place.Dir.Unref()
	f.volume = vfs.Volume{FS: &f.fs, Kind: "9p", ReadOnly: share.ReadOnly}
	vfs.Files.Mount(&f.mount, place.Dir, place.Name, f.volume.Root(root))
	return nil
}
