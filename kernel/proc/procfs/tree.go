//go:build linux

// Package procfs is /proc, /sys and /etc: as much of them as Go's runtime, Prometheus's process
// collector and the usual ps and free read, in Linux's formats.
//
// It also has /dev and /run, which never change. It stores nothing. A Handle says which file it is and whose, and the text is made as it is read.
package procfs

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/text"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/net"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
)

// An FS has all the trees. It implements vfs.FileSystem.
type FS struct{ vfs.Defaults }

// Their roots.
const (
	Proc = vfs.Handle(procDir)
	Sys  = vfs.Handle(sysDir)
	Etc  = vfs.Handle(etcDir)
	Dev  = vfs.Handle(devDir)
	Run  = vfs.Handle(runDir)
)

// A kind is a row of the table of nodes.
type kind uint8

const (
	procDir kind = iota + 1
	selfLink
	meminfoFile
	systemStatFile
	uptimeFile
	mountsFile
	settingsDir
	netSettingsDir
	coreDir
	somaxconnFile

	processDir
	cgroupFile
	cmdlineFile
	commFile
	cwdLink
	environFile
	exeLink
	fdDir
	fdLink
	limitsFile
	mapsFile
	mountinfoFile
	netDir
	netstatFile
	statFile
	statmFile
	statusFile

	sysDir
	devicesDir
	systemDir
	cpuDir
	onlineFile
	possibleFile
	presentFile
	fsDir
	cgroupDir // the top level if its owner is 0, and otherwise a group's
	cpuMaxFile
	cpuStatFile
	cpuWeightFile

	etcDir
	groupFile
	hostsFile
	passwdFile
	resolvConfFile

	runDir
	devDir
	nullDevice
	zeroDevice
	fullDevice
	randomDevice
	urandomDevice
	ttyDevice
	ownFilesLink
	stdinLink
	stdoutLink
	stderrLink
)

const (
	dir    = unix.S_IFDIR | 0o555
	file   = unix.S_IFREG | 0o444
	link   = unix.S_IFLNK | 0o777
	device = unix.S_IFCHR | 0o666
)

// nodes has no name for those that are named by a number, or after a group.
var nodes = [...]struct {
	parent kind
	name   string
	mode   vfs.Mode
	render renderer
}{
	procDir:        {0, "", dir, nil},
	selfLink:       {procDir, "self", link, nil},
	meminfoFile:    {procDir, "meminfo", file, meminfo},
	systemStatFile: {procDir, "stat", file, systemStat},
	uptimeFile:     {procDir, "uptime", file, uptime},
	mountsFile:     {procDir, "mounts", file, mounts},
	settingsDir:    {procDir, "sys", dir, nil},
	netSettingsDir: {settingsDir, "net", dir, nil},
	coreDir:        {netSettingsDir, "core", dir, nil},
	somaxconnFile:  {coreDir, "somaxconn", file, somaxconn},

	processDir:    {procDir, "", dir, nil},
	cgroupFile:    {processDir, "cgroup", file, cgroup},
	cmdlineFile:   {processDir, "cmdline", file, cmdline},
	commFile:      {processDir, "comm", file, comm},
	cwdLink:       {processDir, "cwd", link, nil},
	environFile:   {processDir, "environ", file, environ},
	exeLink:       {processDir, "exe", link, nil},
	fdDir:         {processDir, "fd", dir, nil},
	fdLink:        {fdDir, "", link, nil},
	limitsFile:    {processDir, "limits", file, limits},
	mapsFile:      {processDir, "maps", file, maps},
	mountinfoFile: {processDir, "mountinfo", file, mountinfo},
	netDir:        {processDir, "net", dir, nil},
	netstatFile:   {netDir, "netstat", file, netstat},
	statFile:      {processDir, "stat", file, stat},
	statmFile:     {processDir, "statm", file, statm},
	statusFile:    {processDir, "status", file, status},

	sysDir:        {0, "", dir, nil},
	devicesDir:    {sysDir, "devices", dir, nil},
	systemDir:     {devicesDir, "system", dir, nil},
	cpuDir:        {systemDir, "cpu", dir, nil},
	onlineFile:    {cpuDir, "online", file, cpuList},
	possibleFile:  {cpuDir, "possible", file, cpuList},
	presentFile:   {cpuDir, "present", file, cpuList},
	fsDir:         {sysDir, "fs", dir, nil},
	cgroupDir:     {fsDir, "cgroup", dir, nil},
	cpuMaxFile:    {cgroupDir, "cpu.max", file, cpuMax},
	cpuStatFile:   {cgroupDir, "cpu.stat", file, cpuStat},
	cpuWeightFile: {cgroupDir, "cpu.weight", file, cpuWeight},

	etcDir:         {0, "", dir, nil},
	groupFile:      {etcDir, "group", file, group},
	hostsFile:      {etcDir, "hosts", file, hosts},
	passwdFile:     {etcDir, "passwd", file, passwd},
	resolvConfFile: {etcDir, "resolv.conf", file, resolvConf},

	runDir:        {0, "", dir, nil},
	devDir:        {0, "", dir, nil},
	nullDevice:    {devDir, "null", device, nil},
	zeroDevice:    {devDir, "zero", device, nil},
	fullDevice:    {devDir, "full", device, nil},
	randomDevice:  {devDir, "random", device, nil},
	urandomDevice: {devDir, "urandom", device, nil},
	ttyDevice:     {devDir, "tty", device, nil},
	ownFilesLink:  {devDir, "fd", link, nil},
	stdinLink:     {devDir, "stdin", link, nil},
	stdoutLink:    {devDir, "stdout", link, nil},
	stderrLink:    {devDir, "stderr", link, nil},
}

var (
	devices = [len(nodes)]vfs.Device{
		nullDevice: vfs.Null, zeroDevice: vfs.Zero, fullDevice: vfs.Full, randomDevice: vfs.Random, urandomDevice: vfs.URandom, ttyDevice: vfs.Terminal,
	}
	fixedTargets = [len(nodes)]string{
		ownFilesLink: "/proc/self/fd", stdinLink: "/proc/self/fd/0", stdoutLink: "/proc/self/fd/1", stderrLink: "/proc/self/fd/2",
	}
)

// A node is what a Handle stands for.
type node struct {
	kind  kind
	owner uint16 // a pid or a group's id
	fd    vfs.FD
}

func nodeOf(h vfs.Handle) node { return node{kind(h), uint16(h >> 8), vfs.FD(h >> 24)} }
func (n node) handle() vfs.Handle {
	return vfs.Handle(n.kind) | vfs.Handle(n.owner)<<8 | vfs.Handle(n.fd)<<24
}
func (n node) pid() abi.TaskID { return abi.TaskID(n.owner) }
func (n node) hasFixedName() bool {
	return nodes[n.kind].name != "" && (n.kind != cgroupDir || n.owner == 0)
}

// group describes the scheduler's group that n belongs to, if that still exists.
func (n node) group(g *abi.Groups) bool {
	*g = abi.Groups{After: abi.GroupID(n.owner) - 1}
	return n.owner != 0 && kernel.DescribeGroup(g) == 0 && g.After == abi.GroupID(n.owner)
}

// splitGroup returns the path of the group above one, and the group's own name.
func splitGroup(g *abi.Groups) (above, name []byte) {
	path := g.Path.Bytes()
	i := len(path) - 1
	for i >= 0 && path[i] != '/' {
		i--
	}
	return path[:max(i, 0)], path[i+1:]
}

// parent returns the directory that n is in.
func (n node) parent() node {
	above := node{kind: nodes[n.kind].parent, owner: n.owner}
	var own, other abi.Groups
	switch {
	case n.kind == processDir:
		above.owner = 0
	case n.kind == cgroupDir && n.owner != 0:
		above = node{kind: cgroupDir}
		n.group(&own)
		path, _ := splitGroup(&own)
		for len(path) > 0 && kernel.DescribeGroup(&other) == 0 {
			if string(other.Path.Bytes()) == string(path) {
				above.owner = uint16(other.After)
			}
		}
	}
	return above
}

func (n node) name() vfs.Name {
	var room [len(abi.GroupPath{})]byte
	var g abi.Groups
	name := room[:0]
	switch {
	case n.hasFixedName():
		return vfs.NameOf(nodes[n.kind].name)
	case n.kind == processDir:
		name = text.Append(name, "%d", n.pid())
	case n.kind == fdLink:
		name = text.Append(name, "%d", int(n.fd))
	case n.group(&g):
		_, name = splitGroup(&g)
	}
	return vfs.NameOf(unsafe.String(unsafe.SliceData(name), len(name)))
}

// numbered is the offset of a directory's first entry that has no fixed name.
const numbered = int64(len(nodes))

// has reports false for the files that are about groups, where there is none. Go's runtime
// then stops looking for a quota at its first step, which shortens every program's start.
func (n node) has(child kind) bool {
	if child == cgroupFile {
		return kernel.HasGroups()
	}
	return n.kind != cgroupDir || n.owner != 0
}

// child returns a directory's first entry from an offset on, and that one's offset.
func (n node) child(offset int64) (child node, at int64, found bool) {
	for ; offset < numbered; offset++ {
		row := &nodes[offset]
		if row.parent == n.kind && row.name != "" && n.has(kind(offset)) {
			return node{kind: kind(offset), owner: n.owner}, offset, true
		}
	}
	number := min(offset-numbered, abi.MaxFiles)
	switch n.kind {
	case procDir:
		pid := proc.NextPID(abi.TaskID(number))
		return node{kind: processDir, owner: uint16(pid)}, numbered + int64(pid), pid != 0
	case fdDir:
		fd := vfs.FD(abi.MaxFiles)
		proc.Inspect(n.pid(), func(p *proc.Process) { fd = p.Files().NextOpen(vfs.FD(number)) })
		return node{fdLink, n.owner, fd}, numbered + int64(fd), fd.Valid()
	case cgroupDir:
		g := abi.Groups{After: abi.GroupID(min(max(number, 1)-1, abi.MaxGroups))}
		for kernel.DescribeGroup(&g) == 0 {
			if child := (node{kind: cgroupDir, owner: uint16(g.After)}); child.parent().owner == n.owner {
				return child, numbered + int64(g.After), true
			}
		}
	}
	return node{}, 0, false
}

// parseNumber reads a name that is a number as it would be written.
func parseNumber(name string) (number int64, ok bool) {
	for i := range len(name) {
		if name[i]-'0' > 9 || i == 9 || i > 0 && number == 0 {
			return 0, false
		}
		number = 10*number + int64(name[i]-'0')
	}
	return number, true
}

// Lookup implements vfs.FileSystem, as do the other exported methods.
func (*FS) Lookup(h vfs.Handle, name string) (vfs.Handle, vfs.Mode, unix.Errno) {
	n := nodeOf(h)
	if name == ".." {
		return n.parent().handle(), dir, 0
	}
	offset := int64(0)
	if number, ok := parseNumber(name); ok && n.kind != cgroupDir {
		offset = numbered + number
	}
	for {
		child, at, found := n.child(offset)
		if !found {
			break
		}
		if child.isNamed(name) {
			return child.handle(), nodes[child.kind].mode, 0
		}
		if at >= numbered && n.kind != cgroupDir {
			break
		}
		offset = at + 1
	}
	return 0, 0, unix.ENOENT
}

func (n node) isNamed(name string) bool {
	if n.hasFixedName() {
		return nodes[n.kind].name == name
	}
	own := n.name()
	return own.String() == name
}

func (*FS) NextEntry(o vfs.Opened, offset int64) (vfs.DirEntry, unix.Errno) {
	child, at, found := nodeOf(o.Inode).child(offset)
	if !found {
		return vfs.DirEntry{}, 0
	}
	return vfs.DirEntry{Name: child.name(), ID: vfs.InodeID(child.handle()), Mode: nodes[child.kind].mode, Next: at + 1}, 0
}

func (*FS) Locate(h vfs.Handle) vfs.Location {
	return vfs.Location{Dir: nodeOf(h).parent().handle(), Name: nodeOf(h).name()}
}

func (*FS) Stat(o vfs.Opened) (vfs.Stat, unix.Errno) {
	n, boot := nodeOf(o.Inode), unix.NsecToTimespec(int64(proc.BootTime()))
	s := vfs.Stat{ID: vfs.InodeID(o.Inode), Mode: nodes[n.kind].mode, Links: 1, Device: devices[n.kind], Accessed: boot, Modified: boot, Changed: boot}
	if nodes[n.kind].parent == etcDir {
		s.Size, s.Modified = sizeOf(n), unix.NsecToTimespec(int64(proc.BootTime()+net.ConfiguredAt().Since(0)))
	}
	if n.kind == fdDir {
		proc.Inspect(n.pid(), func(p *proc.Process) {
			_, open := p.Files().Limit()
			s.Size = int64(open)
		})
	}
	return s, 0
}

func (*FS) Space() (vfs.Space, unix.Errno) { return vfs.Space{Magic: unix.PROC_SUPER_MAGIC}, 0 }

// ReadLink is also asked about a link that would Jump, if what it led to has gone.
func (*FS) ReadLink(h vfs.Handle, p []byte) (int, unix.Errno) {
	if target := fixedTargets[nodeOf(h).kind]; target != "" {
		return copy(p, target), 0
	}
	own := proc.Current()
	if nodeOf(h).kind != selfLink || own == nil {
		return 0, unix.ENOENT
	}
	return len(text.Append(p[:0], "%d", own.PID())), 0
}

func (*FS) Jump(h vfs.Handle) (target vfs.Inode, ok bool) {
	n := nodeOf(h)
	proc.Inspect(n.pid(), func(p *proc.Process) {
		switch n.kind {
		case cwdLink:
			target = p.Dir()
		case exeLink:
			target = p.Executable()
		case fdLink:
			if f := p.Files().Get(n.fd); f != nil {
				target = f.Inode()
				f.Unref()
			}
		}
	})
	return target, target.Exists()
}
