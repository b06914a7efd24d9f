//go:build linux

package main

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/archive"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/proc/procfs"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vfs/memfs"
	"github.com/lagom-os/lagom/kernel/vfs/packedfs"
)

// The machine's file systems.
var (
	packedFiles  packedfs.FS
	memoryFiles  memfs.FS
	processFiles procfs.FS

	packedVolume  = vfs.Volume{FS: &packedFiles, Kind: "rootfs", ReadOnly: true}
	memoryVolume  = vfs.Volume{FS: &memoryFiles, Kind: "tmpfs"}
	fixedVolume   = vfs.Volume{FS: &processFiles, Kind: "devtmpfs", ReadOnly: true} // /dev, /run and /etc
	processVolume = vfs.Volume{FS: &processFiles, Kind: "proc", ReadOnly: true}

	mounts mem.Cache[vfs.Mount]
)

var (
	memoryPlaces = [...]string{abi.TempDir, abi.SharedMemoryDir, abi.HomeDir, abi.SpareTempDir}
	memoryRoots  [len(memoryPlaces)]vfs.Handle // 0 for one that is not mounted
)

// mountFiles makes the image's archive the root, and mounts the other file systems
// in it. workDir is where the first program will start.
func mountFiles(files archive.Archive, workDir string) {
	room := mem.NewSlice[uint32](files.Len(), mem.Vital)
	mustFit(room != nil)
	packedFiles.Init(files, room)
	vfs.Files.MountRoot(packedVolume.Root(packedfs.Root))

	total, _ := mem.Usage()
	memoryFiles.Init(int64(total/abi.MemoryFilesShare), proc.WallClock)
	mountUnder("/dev", fixedVolume.Root(procfs.Dev))
	mountUnder("/run", fixedVolume.Root(procfs.Run))
	mountUnder("/proc", processVolume.Root(procfs.Proc))
	mountUnder("/sys", processVolume.Root(procfs.Sys))
	mountUnder("/etc", fixedVolume.Root(procfs.Etc))

	start, _ := vfs.Files.Find(workDir)
	for i, place := range &memoryPlaces {
		if packed, _ := vfs.Files.Find(place); !packed.Exists() || !packed.Is(start) {
			memoryRoots[i] = memoryFiles.NewRoot(unix.S_ISVTX | 0o777)
			mustFit(memoryRoots[i] != 0)
			mountUnder(place, memoryVolume.Root(memoryRoots[i]))
		}
	}
}

// dateFiles follows mountFiles, once the date is known.
func dateFiles(date time.Duration) {
	for _, root := range &memoryRoots {
		if root != 0 {
			memfs.DateRoot(root, date)
		}
	}
}

func mustFit(fits bool) {
	if !fits {
		kernel.Fatalf("too little memory to mount the image's files")
	}
}

// mountUnder is mountAt, but what the image has packed in that directory stays on top.
func mountUnder(path string, root vfs.Inode) {
	packed, _ := vfs.Files.Find(path)
	mountAt(path, root)
	if packed.Type().IsDir() {
		packed.List(func(name vfs.Name, n vfs.Inode) { mountIn(root, name.String(), n) })
	}
}

// mountAt mounts an inode at an absolute path, and hides whatever is there.
func mountAt(path string, root vfs.Inode) {
	p := vfs.PathOf(path)
	defer p.Free()
	place, err := vfs.Files.WalkToPlace(vfs.Files.Root(), &p)
	if err != 0 {
		kernel.Fatalf("cannot mount %s: the directory above it is missing (errno %d)", path, int(err))
	}
	mountIn(place.Dir, place.Name, root)
}

func mountIn(dir vfs.Inode, name string, root vfs.Inode) {
	m := mounts.New(mem.Vital)
	mustFit(m != nil)
	vfs.Files.Mount(m, dir, name, root)
}
