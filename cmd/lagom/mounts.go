package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/qemu"
)

// mounts says where the shared folders are in the guest.
//
// A folder may have several names on the host, and the guest must reach the same
// files by each, or a write would go astray. So a folder is mounted once, at its
// real path, and the host's links on the way there are packed as links. If /srv
// is a link to /disk/srv, then "-share /srv/db -add /srv/app.conf" gives:
//
//	/srv                 a packed link to /disk/srv
//	/disk/srv/db         the mount
//	/disk/srv/app.conf   a packed file
//
// The zero value has no folders, and changes no path.
type mounts struct {
	shares []share           // each after any that holds it
	links  map[string]string // the targets of the links to pack; neither side passes through a link
}

type share struct {
	abi.Share
	folder string // on the host
}

// reservedDirs are those that a machine cannot do without, and so no share may hide.
var reservedDirs = []string{strings.TrimSuffix(binDir, "/"), "/dev", "/proc", "/sys"}

// fixedDirs are directories in every guest, even if the host has a link there, as macOS has at /tmp.
var fixedDirs = append([]string{abi.TempDir, abi.SharedMemoryDir, abi.HomeDir, abi.SpareTempDir, image.ZoneDir}, reservedDirs...)

// within reports whether a clean, absolute path is dir or lies below it.
func within(path, dir string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

// add mounts one more folder.
func (m *mounts) add(flag shareFlag) error {
	folder, err := flag.folder()
	if err != nil {
		return err
	}
	s := share{abi.Share{Path: m.keepLinks(absolute(flag.dir)), ReadOnly: flag.readOnly}, folder}
	for _, dir := range reservedDirs {
		if within(dir, s.Path) || within(s.Path, dir) && !within(s.Path, abi.SharedMemoryDir) {
			return fmt.Errorf("the machine needs its own %s, so the folder cannot be at %s; share another", dir, s.Path)
		}
	}
	if len(s.Path) > abi.MaxPath {
		return fmt.Errorf("the path is longer than %d bytes", abi.MaxPath)
	}
	i, twice := slices.BinarySearchFunc(m.shares, s, func(a, b share) int { return cmp.Compare(a.Path, b.Path) })
	if !twice {
		m.shares = slices.Insert(m.shares, i, s)
	} else if m.shares[i] != s {
		return usagef("%s is shared both with %s and without", s.Path, readOnlySuffix)
	}
	return nil
}

// holder returns the innermost share that a resolved path lies in.
func (m *mounts) holder(path string) (s share, ok bool) {
	for _, s := range slices.Backward(m.shares) {
		if within(path, s.Path) {
			return s, true
		}
	}
	return share{}, false
}

// isShared reports whether the guest finds the host's own file at an absolute path.
func (m *mounts) isShared(path string) bool {
	if len(m.shares) == 0 {
		return false
	}
	_, ok := m.holder(m.resolve(path))
	return ok
}

// resolve returns where an absolute path leads in the guest, which follows the
// packed links and those in shared folders.
func (m *mounts) resolve(path string) string {
	at := "/"
	for name := range strings.SplitSeq(path, "/") {
		at = filepath.Join(at, name)
		if target, packed := m.links[at]; packed {
			at = target
		} else if _, shared := m.holder(at); shared {
			if target, isLink := linkTarget(at); isLink {
				at = m.resolve(target)
			}
		}
	}
	return at
}

// keepLinks has the guest follow every link that the host does on an absolute
// path, and returns where that leads.
func (m *mounts) keepLinks(path string) string {
	at := "/"
	for name := range strings.SplitSeq(path, "/") {
		at = filepath.Join(at, name)
		isFixed := slices.ContainsFunc(fixedDirs, func(dir string) bool { return within(dir, at) })
		if target, isLink := linkTarget(at); isLink && !isFixed {
			target = m.keepLinks(target)
			m.link(at, target)
			at = target
		}
	}
	return at
}

// link has the guest go from one resolved path to another.
func (m *mounts) link(path, target string) {
	if m.links == nil {
		m.links = map[string]string{}
	}
	m.links[path] = target
}

// linkTarget returns the absolute path that a link on the host names, if it leads to a file.
func linkTarget(path string) (target string, isLink bool) {
	target, err := os.Readlink(path)
	if err != nil {
		return "", false
	}
	if _, err := os.Stat(path); err != nil { // which also rules out a loop of links
		return "", false
	}
	if !filepath.IsAbs(target) {
		target = filepath.Dir(path) + "/" + target
	}
	return target, true
}

// arrange moves packed files to where their paths lead in the guest, and adds
// the links and the mount points.
func (m *mounts) arrange(files []image.File) []image.File {
	if len(m.shares) == 0 {
		return files
	}
	var arranged []image.File
	for _, f := range files {
		if f.Parent != "" {
			f.Parent = m.resolve(f.Parent)
		}
		f.Path = m.resolve(f.Path)
		arranged = append(arranged, f)
	}
	for _, path := range slices.Sorted(maps.Keys(m.links)) {
		if _, shared := m.holder(path); !shared {
			arranged = append(arranged, image.File{Path: path, Mode: fs.ModeSymlink | 0o777, Data: []byte(m.links[path])})
		}
	}
	for _, s := range m.shares {
		arranged = append(arranged, image.File{Path: s.Path, Mode: fs.ModeDir | 0o755})
	}
	return arranged
}

// forKernel and forQEMU list the shares in the same order, which is what pairs them.

func (m *mounts) forKernel() (list []abi.Share) {
	for _, s := range m.shares {
		list = append(list, s.Share)
	}
	return list
}

func (m *mounts) forQEMU() (list []qemu.Share) {
	for _, s := range m.shares {
		list = append(list, qemu.Share{Path: s.folder, ReadOnly: s.ReadOnly})
	}
	return list
}
