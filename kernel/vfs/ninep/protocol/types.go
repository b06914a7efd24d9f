//go:build linux

package protocol

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Fid is the client's name for a file: a path on the server at first, and perhaps later an open file.
type Fid uint32

// NoFid is not a Fid.
const NoFid Fid = 1<<32 - 1

// A QID is the server's name for a file.
type QID struct {
	Type QIDType
	ID   uint64 // its inode's number. The protocol calls this the path
}

// A QIDType has neither of these bits for a regular file, but nor for a FIFO, a device or a socket.
type QIDType uint8

// The bits.
const (
	IsDir     QIDType = 0x80
	IsSymlink QIDType = 0x02
)

// An Attr is what stat(2) says of a file.
type Attr struct {
	QID                         QID
	Mode, Owner, Group          uint32
	Links, Device               uint64
	Size                        int64
	Blocks                      uint64 // of 512 bytes
	Accessed, Modified, Changed unix.Timespec
}

// A Change has new values for the attributes that Set names.
type Change struct {
	Set                Attributes
	Mode, Owner, Group uint32
	Size               int64
	Accessed, Modified unix.Timespec
}

// Attributes are a set of a Change's fields.
type Attributes uint32

// The attributes. A time that is touched becomes the server's present time, unless it is given too.
const (
	SetMode       Attributes = 1 << 0
	SetOwner      Attributes = 1 << 1
	SetGroup      Attributes = 1 << 2
	SetSize       Attributes = 1 << 3
	TouchAccessed Attributes = 1 << 4
	TouchModified Attributes = 1 << 5
	GivenAccessed Attributes = 1 << 7
	GivenModified Attributes = 1 << 8
)

// A Space is what statfs(2) says of the server's file system.
type Space struct {
	BlockSize          uint32
	Blocks, FreeBlocks uint64 // free to the server's user
	Inodes, FreeInodes uint64
}

// Entries are a part of a directory, as ReadDir returns it.
type Entries []byte

// An Entry is a name in a directory.
type Entry struct {
	ID   uint64
	Next int64  // the offset to read from for the entries after it
	Type uint8  // as in a Linux dirent
	Name string // in the memory of its Entries
}

// An entry is a QID, an offset, a type, and a name with its length.
const (
	entryID         = 5
	entryNext       = 13
	entryType       = 21
	entryNameLength = 22
	entryName       = 24
)

// Cut returns the first entry and the rest. It is EIO if there is none, or its name cannot be a file's.
func (list Entries) Cut() (first Entry, rest Entries, err unix.Errno) {
	if len(list) < entryName {
		return Entry{}, nil, unix.EIO
	}
	length := int(binary.LittleEndian.Uint16(list[entryNameLength:]))
	if length == 0 || entryName+length > len(list) {
		return Entry{}, nil, unix.EIO
	}
	name := list[entryName:][:length]
	for _, b := range name {
		if b == '/' || b == 0 {
			return Entry{}, nil, unix.EIO
		}
	}
	first = Entry{
		ID:   binary.LittleEndian.Uint64(list[entryID:]),
		Next: int64(binary.LittleEndian.Uint64(list[entryNext:])),
		Type: list[entryType],
		Name: unsafe.String(&name[0], length),
	}
	return first, list[entryName+length:], 0
}
