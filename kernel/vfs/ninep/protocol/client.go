//go:build linux

package protocol

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Client makes requests of one server. Once it has been started, any number of tasks may use it at once.
type Client struct {
	transport Transport
	maxData   int
}

const (
	dialect = "9P2000.L"

	// MaxData is the most that the client asks to move in one Read or Write, and minData the
	// least that it accepts. A page must fit, as must a link's target.
	MaxData = 128 << 10
	minData = 4 << 10
	// dataOverhead is what a server sets aside, of the largest message, for the fields beside the data.
	dataOverhead = 24

	// nobody is a user or a group that the server is to choose, as it does for chown(2).
	nobody = 1<<32 - 1
)

func noResult(*Call) {}

// call makes one request. The first function puts its fields, and the second takes those of the reply.
func (c *Client) call(k kind, put, take func(*Call)) unix.Errno {
	call := c.transport.NewCall()
	if call == nil {
		return unix.ENOMEM
	}
	defer c.transport.FreeCall(call)
	if err := call.encode(k, put); err != 0 {
		return err
	}
	received, err := c.transport.Exchange(call)
	if err != 0 {
		return err
	}
	return call.decode(received, take)
}

// Start agrees with a server on the dialect and on the size of messages.
func (c *Client) Start(t Transport) unix.Errno {
	c.transport = t
	var size uint32
	var agreed bool
	err := c.call(version, func(m *Call) {
		m.put32(MaxData + dataOverhead)
		m.putName(dialect)
	}, func(m *Call) {
		size = m.take32()
		agreed = int(m.take16()) == len(dialect) && string(m.take(len(dialect))) == dialect
	})
	if err == 0 && (!agreed || size < minData+dataOverhead) {
		return unix.EPROTONOSUPPORT
	}
	c.maxData = min(int(size)-dataOverhead, MaxData)
	return err
}

// MaxData returns the most that one Read or Write moves.
func (c *Client) MaxData() int { return c.maxData }

// Attach makes root a Fid for the top of the server's tree.
func (c *Client) Attach(root Fid) (qid QID, err unix.Errno) {
	err = c.call(attach, func(m *Call) {
		m.putFid(root)
		m.putFid(NoFid) // for authentication
		m.putName("")   // the user
		m.putName("")   // the tree
		m.put32(nobody)
	}, func(m *Call) { qid = m.takeQID() })
	return qid, err
}

// Walk makes a free Fid stand for a name in a directory. It does not follow a symbolic link.
func (c *Client) Walk(dir, found Fid, name string) (qid QID, err unix.Errno) {
	err = c.call(walk, func(m *Call) {
		m.putFid(dir)
		m.putFid(found)
		m.put16(1)
		m.putName(name)
	}, func(m *Call) {
		m.require(m.take16() == 1)
		qid = m.takeQID()
	})
	return qid, err
}

// Clone makes a free Fid stand for the same path as one that is not open.
func (c *Client) Clone(f, twin Fid) unix.Errno {
	return c.call(walk, func(m *Call) {
		m.putFid(f)
		m.putFid(twin)
		m.put16(0)
	}, noResult)
}

// Clunk frees a Fid, and closes its file. It does not wait, so the Fid must not be used again soon.
func (c *Client) Clunk(f Fid) {
	if call := c.transport.NewCall(); call != nil { // or else the server keeps it
		call.encode(clunk, func(m *Call) { m.putFid(f) })
		c.transport.Post(call)
	}
}

// Open turns a path into an open file. The flags are open(2)'s access mode, and O_APPEND.
func (c *Client) Open(f Fid, flags int) (qid QID, err unix.Errno) {
	err = c.call(open, func(m *Call) {
		m.putFid(f)
		m.put32(uint32(flags))
	}, func(m *Call) { qid = m.takeQID() })
	return qid, err
}

// Create turns a directory's path into a new file in it, which is open. It is EEXIST if the name is taken.
func (c *Client) Create(dir Fid, name string, access int, permissions uint32) (qid QID, err unix.Errno) {
	err = c.call(create, func(m *Call) {
		m.putFid(dir)
		m.putName(name)
		m.put32(uint32(access | unix.O_CREAT | unix.O_EXCL))
		m.put32(permissions)
		m.put32(nobody)
	}, func(m *Call) { qid = m.takeQID() })
	return qid, err
}

// Read fills p, up to MaxData. It returns less only at the end of the file.
func (c *Client) Read(f Fid, offset int64, p []byte) (int, unix.Errno) {
	return c.readInto(read, f, offset, p)
}

// ReadDir returns the entries of an open directory that fit in room, from 0 or from an Entry's Next. At the end there are none.
func (c *Client) ReadDir(dir Fid, offset int64, room []byte) (Entries, unix.Errno) {
	n, err := c.readInto(readDir, dir, offset, room)
	return room[:n], err
}

func (c *Client) readInto(k kind, f Fid, offset int64, p []byte) (n int, err unix.Errno) {
	p = p[:min(len(p), c.maxData)]
	err = c.call(k, func(m *Call) {
		m.putFid(f)
		m.put64(uint64(offset))
		m.put32(uint32(len(p)))
		m.receiveInto(p)
	}, func(m *Call) {
		n = m.into
		m.require(int(m.take32()) == n)
	})
	if err != 0 {
		return 0, err
	}
	return n, 0
}

// Write stores p at an offset. It returns how much it stored, which is all unless there is an error.
func (c *Client) Write(f Fid, offset int64, p []byte) (total int, err unix.Errno) {
	for total < len(p) {
		part, n := p[total:min(len(p), total+c.maxData)], 0
		err := c.call(write, func(m *Call) {
			m.putFid(f)
			m.put64(uint64(offset) + uint64(total))
			m.put32(uint32(len(part)))
			m.Data = part
		}, func(m *Call) {
			n = int(m.take32())
			m.require(n > 0 && n <= len(part))
		})
		if err != 0 {
			return total, err
		}
		total += n
	}
	return total, 0
}

// Sync is fsync(2).
func (c *Client) Sync(f Fid) unix.Errno {
	return c.call(fsync, func(m *Call) {
		m.putFid(f)
		m.put32(0) // not just the data
	}, noResult)
}

// GetAttr describes a file.
func (c *Client) GetAttr(f Fid) (a Attr, err unix.Errno) {
	const allOfStat = 1<<11 - 1
	err = c.call(getAttr, func(m *Call) {
		m.putFid(f)
		m.put64(allOfStat)
	}, func(m *Call) {
		m.take64() // which fields are valid
		a.QID = m.takeQID()
		a.Mode, a.Owner, a.Group = m.take32(), m.take32(), m.take32()
		a.Links, a.Device, a.Size = m.take64(), m.take64(), int64(m.take64())
		m.take64() // the best size for a block
		a.Blocks = m.take64()
		a.Accessed, a.Modified, a.Changed = m.takeTime(), m.takeTime(), m.takeTime()
		m.require(a.Size >= 0)
	})
	return a, err
}

// SetAttr changes some of a file's attributes.
func (c *Client) SetAttr(f Fid, change Change) unix.Errno {
	return c.call(setAttr, func(m *Call) {
		m.putFid(f)
		m.put32(uint32(change.Set))
		m.put32(change.Mode)
		m.put32(change.Owner)
		m.put32(change.Group)
		m.put64(uint64(change.Size))
		m.putTime(change.Accessed)
		m.putTime(change.Modified)
	}, noResult)
}

// StatFS describes the file system that a file is on.
func (c *Client) StatFS(f Fid) (s Space, err unix.Errno) {
	err = c.call(statFS, func(m *Call) { m.putFid(f) }, func(m *Call) {
		m.take32() // its kind
		s.BlockSize, s.Blocks = m.take32(), m.take64()
		m.take64() // the blocks that are free to root
		s.FreeBlocks, s.Inodes, s.FreeInodes = m.take64(), m.take64(), m.take64()
	})
	return s, err
}

// ReadLink fills p with a symbolic link's target, and returns its length. p must have room for any target.
func (c *Client) ReadLink(f Fid, p []byte) (n int, err unix.Errno) {
	// The target's length has two bytes where an error has four, so the target begins in Reply.
	const inReply = errorSize - headerSize - 2
	err = c.call(readLink, func(m *Call) {
		m.putFid(f)
		m.receiveInto(p[inReply:])
	}, func(m *Call) {
		length := int(m.take16())
		n = copy(p, m.unread) + m.into
		m.require(n == length)
	})
	if err != 0 {
		return 0, err
	}
	return n, 0
}

// Symlink makes a symbolic link.
func (c *Client) Symlink(dir Fid, name, target string) unix.Errno {
	if len(target) >= unix.PathMax {
		return unix.ENAMETOOLONG
	}
	return c.call(symlink, func(m *Call) {
		m.putFid(dir)
		m.putName(name)
		m.put16(uint16(len(target)))
		m.Data, m.Tail = unsafe.Slice(unsafe.StringData(target), len(target)), m.tailRoom[:]
		binary.LittleEndian.PutUint32(m.Tail, nobody)
	}, noResult)
}

// Mkdir makes a directory.
func (c *Client) Mkdir(dir Fid, name string, permissions uint32) unix.Errno {
	return c.call(mkdir, func(m *Call) {
		m.putFid(dir)
		m.putName(name)
		m.put32(permissions)
		m.put32(nobody)
	}, noResult)
}

// Mknod makes an empty file, a FIFO or a socket, as mode says.
func (c *Client) Mknod(dir Fid, name string, mode uint32) unix.Errno {
	return c.call(mknod, func(m *Call) {
		m.putFid(dir)
		m.putName(name)
		m.put32(mode)
		m.put64(0) // a device's two numbers
		m.put32(nobody)
	}, noResult)
}

// Link gives a file another name.
func (c *Client) Link(f, dir Fid, name string) unix.Errno {
	return c.call(link, func(m *Call) {
		m.putFid(dir)
		m.putFid(f)
		m.putName(name)
	}, noResult)
}

// Rename is rename(2).
func (c *Client) Rename(fromDir Fid, from string, toDir Fid, to string) unix.Errno {
	return c.call(renameAt, func(m *Call) {
		m.putFid(fromDir)
		m.putName(from)
		m.putFid(toDir)
		m.putName(to)
	}, noResult)
}

// Remove is rmdir(2) if isDir is set, and otherwise unlink(2).
func (c *Client) Remove(dir Fid, name string, isDir bool) unix.Errno {
	var flags uint32
	if isDir {
		flags = unix.AT_REMOVEDIR
	}
	return c.call(unlinkAt, func(m *Call) {
		m.putFid(dir)
		m.putName(name)
		m.put32(flags)
	}, noResult)
}
