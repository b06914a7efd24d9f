package flash

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// A macVolume is a disk, a partition or an APFS volume, in macOS's "diskutil list".
type macVolume struct {
	DeviceIdentifier, MountPoint string
	MountedSnapshots             []struct{ SnapshotMountPoint string }
	Partitions, APFSVolumes      []macVolume
	APFSPhysicalStores           []macVolume // what a container lies on
}

// macDisk makes a Disk of what "diskutil info" and "diskutil list" say, as JSON.
// It is built on every host, so that it is tested on every host.
func macDisk(description, list []byte) (Disk, error) {
	var info struct {
		DeviceIdentifier, ParentWholeDisk, MediaName       string
		TotalSize, DeviceBlockSize                         int64
		WholeDisk, WritableMedia, Internal, RemovableMedia bool
	}
	info.Internal = true // unless diskutil says otherwise
	var all struct{ AllDisksAndPartitions []macVolume }
	if err := errors.Join(json.Unmarshal(description, &info), json.Unmarshal(list, &all)); err != nil {
		return Disk{}, fmt.Errorf("cannot tell what disk it is: reading diskutil's answer: %w", err)
	}
	disks := all.AllDisksAndPartitions
	i := slices.IndexFunc(disks, func(v macVolume) bool { return v.DeviceIdentifier == info.ParentWholeDisk })
	if i < 0 {
		return Disk{}, errors.New("cannot tell what disk it is: diskutil does not list it")
	}
	d := Disk{
		Path:  "/dev/r" + info.DeviceIdentifier, // the raw device, which has no cache
		Model: cmp.Or(info.MediaName, "an unknown model"), Size: info.TotalSize, BuiltIn: info.Internal && !info.RemovableMedia,
		readOnly: !info.WritableMedia, sectorSize: info.DeviceBlockSize, uses: disks[i].uses(disks),
	}
	if !info.WholeDisk {
		d.partOf = "/dev/" + info.ParentWholeDisk
	}
	return d, nil
}

// uses returns the mounts of v, of its parts, and of those of the disks that lie on it.
func (v macVolume) uses(disks []macVolume) (uses []use) {
	if v.MountPoint != "" {
		uses = append(uses, use{device: "/dev/" + v.DeviceIdentifier, mountPoint: v.MountPoint})
	}
	for _, s := range v.MountedSnapshots {
		uses = append(uses, use{device: "/dev/" + v.DeviceIdentifier, mountPoint: s.SnapshotMountPoint})
	}
	parts := slices.Concat(v.Partitions, v.APFSVolumes)
	for _, d := range disks {
		if slices.ContainsFunc(d.APFSPhysicalStores, func(store macVolume) bool { return store.DeviceIdentifier == v.DeviceIdentifier }) {
			parts = append(parts, d)
		}
	}
	for _, part := range parts {
		uses = append(uses, part.uses(disks)...)
	}
	return uses
}
