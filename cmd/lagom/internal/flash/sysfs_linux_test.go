package flash

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// fakeHost has a USB stick sdb with two partitions, a logical volume dm-0 and a
// built-in disk sda. Changes replace or add files, and "-> PATH" makes a link.
func fakeHost(t *testing.T, changes map[string]string) sysfs {
	const stick = "sys/devices/pci/usb1/block/sdb/"
	files := map[string]string{
		"sys/dev/block/8:0":  "-> sys/devices/pci/ata1/block/sda",
		"sys/dev/block/8:16": "-> " + stick,
		"sys/dev/block/8:17": "-> " + stick + "sdb1",

		"sys/devices/pci/ata1/block/sda/dev":  "8:0",
		"sys/devices/pci/ata1/block/sda/size": "8192",
		"sys/devices/virtual/block/dm-0/dev":  "253:0",
		"sys/devices/virtual/block/dm-0/size": "8",

		stick + "dev": "8:16", stick + "size": "4096", stick + "ro": "0", stick + "queue/logical_block_size": "512",
		stick + "device/vendor": "Acme    ", stick + "device/model": "Stick 3000   ",
		stick + "sdb1/dev": "8:17", stick + "sdb1/size": "2048", stick + "sdb1/partition": "1",
		stick + "sdb2/dev": "8:18", stick + "sdb2/size": "1024", stick + "sdb2/partition": "2",

		"dev/dm-0": "", "dev/mapper/root": "-> dev/dm-0",
		"proc/self/mountinfo": "30 1 8:161 / / rw shared:1 - ext4 /dev/sdb11 rw",
		"proc/swaps":          "Filename\tType",
	}
	for name, content := range changes {
		files[strings.Replace(name, "sdb/", stick, 1)] = content
	}
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			check(t, os.Symlink(filepath.Join(root, target), path))
		} else {
			check(t, os.WriteFile(path, []byte(content+"\n"), 0o644))
		}
	}
	return sysfs{root}
}

func TestLinuxDescribesADisk(t *testing.T) {
	for number, want := range map[string]Disk{
		"8:16": {Model: "Acme Stick 3000", Size: 2 << 20},
		"8:0":  {Model: "an unknown model", Size: 4 << 20, BuiltIn: true},
	} {
		d, err := fakeHost(t, nil).disk("/dev/x", number)
		if err != nil || d.Model != want.Model || d.Size != want.Size || d.BuiltIn != want.BuiltIn {
			t.Errorf("%s is %+v, %v; want %+v", number, d, err, want)
		}
	}
}

func TestLinuxRefusesADiskThatCannotBeSpared(t *testing.T) {
	type files = map[string]string
	const mounts, volume = "proc/self/mountinfo", "-> sys/devices/virtual/block/dm-0"
	tests := []struct {
		name, number string
		changes      files
		want         string
	}{
		{"idle", "8:16", nil, ""},
		{"mounted whole", "8:16", files{mounts: "40 1 8:16 / /mnt rw - vfat /dev/sdb rw"}, "/dev/sdb is mounted on /mnt; unmount"},
		{"a partition mounted", "8:16", files{mounts: `40 1 8:18 / /media/my\040stick rw - vfat none rw`}, "/dev/sdb2 is mounted on /media/my stick; unmount"},
		{"root, after another mount", "8:16", files{mounts: "40 1 8:17 / /mnt rw - vfat x rw\n41 1 8:18 / / rw - ext4 /dev/root rw"}, "system disk: /dev/sdb2 is mounted on /"},
		{"root on Btrfs", "8:16", files{mounts: "40 1 0:33 /@ / rw shared:1 - btrfs /dev/sdb2 rw"}, "system disk"},
		{"root on a logical volume", "8:16", files{"sdb/sdb2/holders/dm-0": volume, mounts: "40 1 0:33 / / rw - btrfs /dev/mapper/root rw"}, "system disk: /dev/dm-0"},
		{"an idle logical volume", "8:16", files{"sdb/sdb2/holders/dm-0": volume}, "in use: /dev/sdb2 is part of /dev/dm-0"},
		{"mounted through a loop device", "8:16", files{
			"sys/block/loop0/dev": "7:0", "sys/block/loop0/size": "8", "sys/block/loop0/" + backingFile: "/dev/sdb",
			mounts: "40 1 7:0 / /mnt rw - vfat /dev/loop0 rw",
		}, "/dev/loop0 is mounted on /mnt"},
		{"a loop device whose file is mounted through another", "7:1", files{
			"sys/block/loop0/dev": "7:0", "sys/block/loop0/size": "8", "sys/block/loop0/" + backingFile: "/disk.img",
			"sys/block/loop1/dev": "7:1", "sys/block/loop1/size": "4096", "sys/block/loop1/" + backingFile: "/disk.img",
			"sys/dev/block/7:1": "-> sys/block/loop1", mounts: "40 1 7:0 / /mnt rw - vfat /dev/loop0 rw",
		}, "/dev/loop0 is mounted on /mnt"},
		{"swap", "8:16", files{"proc/swaps": "Filename\tType\n/dev/sdb1    partition\t1024"}, "in use: /dev/sdb1 is swap space"},
		{"a partition", "8:17", nil, "a whole disk, such as /dev/sdb"},
		{"read-only", "8:16", files{"sdb/ro": "1"}, "read-only"},
		{"too small", "8:16", files{"sdb/size": "2047"}, "too small"},
		{"large sectors", "8:16", files{"sdb/queue/logical_block_size": "4096"}, "sectors have 4096 bytes"},
		{"unknown to sysfs", "8:32", nil, "cannot tell what disk it is"},
		{"no table of mounts", "8:16", files{mounts: "-> nowhere"}, "cannot tell whether it is mounted"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			d, err := fakeHost(t, test.changes).disk("/dev/x", test.number)
			if err == nil {
				err = d.refusal(1<<20, true)
			}
			wantError(t, err, test.want)
		})
	}
}

func TestLinuxRefusesABuiltInDisk(t *testing.T) {
	const refused = "add -built-in"
	for _, test := range []struct{ name, route, attribute, value, want string }{
		{"SATA", "pci/ata2/block/sdc", "removable", "0", refused},
		{"SATA on a hot-plug port", "pci/ata2/block/sdc", "removable", "1", refused},
		{"NVMe", "pci/nvme/nvme0/nvme0n1", "removable", "0", refused},
		{"a virtual machine's", "pci/virtio1/block/vda", "removable", "0", refused},
		{"eMMC", "platform/mmc0/block/mmcblk0", "device/type", "MMC", refused},
		{"a loop device over a built-in disk", "virtual/block/loop0", backingFile, "/dev/sda", refused},

		{"an SD card", "platform/mmc0/block/mmcblk0", "device/type", "SD", ""},
		{"a disk on USB", "pci/usb2/block/sdc", "removable", "0", ""},
		{"another removable medium", "pci/host3/block/sdc", "removable", "1", ""},
		{"a loop device over a stick", "virtual/block/loop0", backingFile, "/dev/sdb", ""},
		{"a loop device over a file", "virtual/block/loop0", backingFile, "/disk.img", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			dir := "sys/devices/" + test.route + "/"
			d, err := fakeHost(t, map[string]string{
				"sys/dev/block/9:0": "-> " + dir, dir + "dev": "9:0", dir + "size": "4096", dir + test.attribute: test.value,
			}).disk("/dev/x", "9:0")
			check(t, err)
			wantError(t, d.refusal(1<<20, false), test.want)
			check(t, d.refusal(1<<20, true))
		})
	}
}

func TestLinuxRefusesTheFileUnderAMountedLoopDevice(t *testing.T) {
	under, _ := noise(t, "under", 1)
	other, _ := noise(t, "other", 1)
	host := fakeHost(t, map[string]string{
		"sys/block/loop0/dev": "7:0", "sys/block/loop0/size": "8", "sys/block/loop0/" + backingFile: under,
		"proc/self/mountinfo": "40 1 7:0 / /mnt rw - vfat /dev/loop0 rw",
	})
	for file, want := range map[string]string{under: "/dev/loop0 is mounted on /mnt", other: ""} {
		info, err := os.Stat(file)
		check(t, err)
		uses, err := host.loopUses(info)
		check(t, err)
		wantError(t, Disk{uses: uses}.refusal(0, false), want)
	}
}
