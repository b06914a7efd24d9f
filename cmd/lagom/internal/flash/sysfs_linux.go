package flash

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A sysfs asks Linux about block devices, in the /sys and /proc under root.
type sysfs struct{ root string }

// A blockDevice is a device's directory in /sys, without links in its path.
type blockDevice string

func (b blockDevice) name() string { return "/dev/" + filepath.Base(string(b)) }

// attribute returns "" for one that b lacks.
func (b blockDevice) attribute(name string) string {
	text, _ := os.ReadFile(filepath.Join(string(b), name))
	return strings.TrimSpace(string(text))
}

func (b blockDevice) number(attribute string) int64 {
	n, _ := strconv.ParseInt(b.attribute(attribute), 10, 64)
	return n
}

// devicesIn returns the block devices in a directory, or that it has links to.
func devicesIn(dir string) (devices []blockDevice) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		path, err := filepath.EvalSymlinks(filepath.Join(dir, e.Name()))
		if b := blockDevice(path); err == nil && b.attribute("dev") != "" && b.attribute("size") != "" {
			devices = append(devices, b)
		}
	}
	return devices
}

// disk describes the device at path, whose number is MAJOR:MINOR.
func (s sysfs) disk(path, number string) (Disk, error) {
	dir, err := filepath.EvalSymlinks(filepath.Join(s.root, "sys/dev/block", number))
	if err != nil {
		return Disk{}, fmt.Errorf("cannot tell what disk it is: %w", err)
	}
	b := blockDevice(dir)
	d := Disk{
		Path: path, Model: b.model(), Size: b.number("size") * sectorSize,
		readOnly: b.number("ro") != 0, sectorSize: b.number("queue/logical_block_size"),
	}
	d.BuiltIn = s.builtIn(b)
	if b.attribute("partition") != "" {
		d.partOf = blockDevice(filepath.Dir(dir)).name()
	}
	d.uses, err = s.uses(b)
	return d, err
}

// builtIn reports whether b is anything but a stick, a card or a file.
func (s sysfs) builtIn(b blockDevice) bool {
	if b.attribute("partition") != "" {
		b = blockDevice(filepath.Dir(string(b)))
	}
	if file := b.attribute(backingFile); file != "" {
		// Writing to a loop device writes to what is under it.
		return slices.ContainsFunc(devicesIn(filepath.Join(s.root, "sys/dev/block")), func(under blockDevice) bool {
			return s.names(file, under) && s.builtIn(under)
		})
	}
	switch route := strings.TrimPrefix(string(b), s.root); {
	case strings.Contains(route, "/ata"): // a disk on a hot-plug SATA port may call itself removable
		return true
	case strings.Contains(route, "/usb"), b.attribute("device/type") == "SD":
		return false
	}
	return b.number("removable") == 0
}

const backingFile = "loop/backing_file"

func (b blockDevice) model() string {
	if file := b.attribute(backingFile); file != "" {
		return "a loop device over " + file
	}
	model := b.attribute("device/vendor") + " " + cmp.Or(b.attribute("device/model"), b.attribute("device/name"))
	return cmp.Or(strings.TrimSpace(model), "an unknown model")
}

// uses returns those of b, of its partitions and of all that is built on them,
// such as logical volumes and loop devices.
func (s sysfs) uses(b blockDevice) ([]use, error) {
	mounts, err := s.table("proc/self/mountinfo")
	if err != nil {
		return nil, fmt.Errorf("cannot tell whether it is mounted: %w", err)
	}
	swaps, err := s.table("proc/swaps")
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // a kernel may lack swapping
		return nil, fmt.Errorf("cannot tell whether it is swap space: %w", err)
	}
	var mounted, others []use
	loops, seen := devicesIn(filepath.Join(s.root, "sys/block")), map[blockDevice]bool{}
	for devices := []blockDevice{b}; len(devices) > 0; devices = devices[1:] {
		b := devices[0]
		if seen[b] {
			continue
		}
		seen[b] = true
		// A loop device is nobody's holder, and does not stop an exclusive open.
		for _, loop := range loops {
			if file := loop.attribute(backingFile); file != "" && (s.names(file, b) || file == b.attribute(backingFile)) {
				devices = append(devices, loop)
			}
		}
		for _, fields := range mounts {
			// Btrfs gives its mounts numbers of their own, so the source counts too.
			const number, mountPoint = 2, 4
			source := slices.Index(fields, "-") + 2
			if source > mountPoint && source < len(fields) && (fields[number] == b.attribute("dev") || s.names(fields[source], b)) {
				mounted = append(mounted, use{device: b.name(), mountPoint: fields[mountPoint]})
			}
		}
		if slices.ContainsFunc(swaps, func(fields []string) bool { return s.names(fields[0], b) }) {
			others = append(others, use{device: b.name(), other: "swap space"})
		}
		for _, holder := range devicesIn(filepath.Join(string(b), "holders")) {
			others = append(others, use{device: b.name(), other: "part of " + holder.name()})
			devices = append(devices, holder)
		}
		for _, part := range devicesIn(string(b)) {
			if filepath.Dir(string(part)) == string(b) {
				devices = append(devices, part)
			}
		}
	}
	return append(mounted, others...), nil
}

// names reports whether path is b's node, or a link to it.
func (s sysfs) names(path string, b blockDevice) bool {
	if !strings.HasPrefix(path, "/dev/") {
		return false
	}
	if target, err := filepath.EvalSymlinks(filepath.Join(s.root, path)); err == nil {
		path = target
	}
	return filepath.Base(path) == filepath.Base(string(b))
}

// table returns the fields of each line of a file in /proc.
func (s sysfs) table(name string) (lines [][]string, err error) {
	text, err := os.ReadFile(filepath.Join(s.root, name))
	for line := range strings.Lines(string(text)) {
		fields := strings.Split(strings.NewReplacer("\t", " ", "\n", "").Replace(line), " ")
		for i := range fields {
			fields[i] = strings.ReplaceAll(fields[i], `\040`, " ")
		}
		lines = append(lines, fields)
	}
	return lines, err
}

// loopUses returns the uses of the loop devices over a file.
func (s sysfs) loopUses(file fs.FileInfo) (all []use, err error) {
	for _, b := range devicesIn(filepath.Join(s.root, "sys/block")) {
		if backing, err := os.Stat(b.attribute(backingFile)); err == nil && os.SameFile(backing, file) {
			uses, err := s.uses(b)
			if err != nil {
				return nil, err
			}
			all = append(all, uses...)
		}
	}
	return all, nil
}
