package flash

import (
	"fmt"
	"testing"
)

func TestMacOSRefusesADiskThatCannotBeSpared(t *testing.T) {
	const list = `{"AllDisksAndPartitions": [
		{"DeviceIdentifier": "disk0", "Partitions": [{"DeviceIdentifier": "disk0s1"}, {"DeviceIdentifier": "disk0s2"}]},
		{"DeviceIdentifier": "disk3", "APFSPhysicalStores": [{"DeviceIdentifier": "disk0s2"}],
			"APFSVolumes": [{"DeviceIdentifier": "disk3s1", "MountedSnapshots": [{"SnapshotMountPoint": "/"}]}]},
		{"DeviceIdentifier": "disk4", "Partitions": [{"DeviceIdentifier": "disk4s1", "MountPoint": "/Volumes/STICK"}]},
		{"DeviceIdentifier": "disk5", "Partitions": [{"DeviceIdentifier": "disk5s1"}]}]}`
	for _, test := range []struct{ name, disk, whole, want string }{
		{"idle", "disk5", "disk5", ""},
		{"under the system's container", "disk0", "disk0", "system disk: /dev/disk3s1 is mounted on /"},
		{"the system's container", "disk3", "disk3", "system disk"},
		{"mounted", "disk4", "disk4", "/dev/disk4s1 is mounted on /Volumes/STICK"},
		{"a partition", "disk5s1", "disk5", "a whole disk, such as /dev/disk5"},
		{"not listed", "disk6", "disk6", "does not list it"},
	} {
		t.Run(test.name, func(t *testing.T) {
			info := fmt.Appendf(nil, `{"DeviceIdentifier": %q, "ParentWholeDisk": %q, "WholeDisk": %t, "MediaName": "Stick",
				"TotalSize": 4096, "DeviceBlockSize": 512, "WritableMedia": true}`, test.disk, test.whole, test.disk == test.whole)
			d, err := macDisk(info, []byte(list))
			if err == nil {
				err = d.refusal(4096, true)
			}
			wantError(t, err, test.want)
			if err == nil && (d.Path != "/dev/rdisk5" || d.Model != "Stick") {
				t.Errorf("the disk is %+v", d)
			}
		})
	}
}

func TestMacOSRefusesABuiltInDisk(t *testing.T) {
	const list = `{"AllDisksAndPartitions": [{"DeviceIdentifier": "disk1"}]}`
	for _, test := range []struct{ name, keys, want string }{
		{"an internal disk", `"Internal": true, "RemovableMedia": false`, "add -built-in"},
		{"a disk of unknown place", `"RemovableMedia": false`, "add -built-in"},
		{"a card in the built-in reader", `"Internal": true, "RemovableMedia": true`, ""},
		{"an external disk", `"Internal": false, "RemovableMedia": false`, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			d, err := macDisk(fmt.Appendf(nil, `{"DeviceIdentifier": "disk1", "ParentWholeDisk": "disk1", "WholeDisk": true,
				"TotalSize": 4096, "DeviceBlockSize": 512, "WritableMedia": true, %s}`, test.keys), []byte(list))
			check(t, err)
			wantError(t, d.refusal(4096, false), test.want)
			check(t, d.refusal(4096, true))
		})
	}
}
