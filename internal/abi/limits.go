package abi

// The limits that a user can meet. The page docs/limits.md says what happens
// past each, and a test holds it to these figures.
const (
	// MaxTasks counts threads and the kernel's own tasks. The first program may
	// start SpareTasks more, so that a thread bomb cannot end the shell. Some ids
	// are always left over, which keeps the search for one short.
	MaxTasks   = 32000
	SpareTasks = 256
	// SpareMemory is the bytes that only the first program may use.
	SpareMemory = 2 << 20
	// MaxPrograms counts those that have ended too, until they are waited for.
	MaxPrograms = 1024

	// MaxMappings is a program's. Neighbours that are alike count as one, so a
	// Go program has a few dozen.
	MaxMappings = 16384
	// MaxFiles is a program's descriptors.
	MaxFiles = 1 << 17
	// MaxFileSize is in bytes. A file in memory takes up only the pages that have been written.
	MaxFileSize = 1 << 62
	// MemoryFilesShare divides the machine's memory, to give the room for all files in memory.
	MemoryFilesShare = 2
	// MaxName is the bytes in one name of a path, and MaxLinks the symbolic links that a path may pass through.
	MaxName  = 255
	MaxLinks = 40
	// MaxRenameDepth is how far below its file system's root a directory in memory can be moved to.
	MaxRenameDepth = 1024
	// MaxFileLocks is how many stretches of one file may be locked.
	MaxFileLocks = 256
	// MaxWatches is how many epoll watches one file may have. It bounds the work of a write.
	MaxWatches = 64
	// MaxLockChain is how many holders of priority-inheriting locks may wait one behind another.
	MaxLockChain = 32
	// StackSize is the bytes of stack that a program starts with.
	StackSize = 8 << 20

	// NetworkShare divides the machine's memory, to give the room for all packets and all that sockets hold.
	NetworkShare = 4
	// MaxSocketBuffer is the bytes that a socket may ask to hold, each way.
	MaxSocketBuffer = 4 << 20
	// MaxBacklog is the connections that may wait for one listener to accept them.
	MaxBacklog = 4096
	// MaxHalfOpen is the machine's connections that are in their handshake. Past it, SYNs are answered with cookies.
	MaxHalfOpen = 256
	// MaxOrphans is the closed connections that are still delivering, and again those that are in TIME-WAIT or FIN-WAIT-2.
	MaxOrphans = 8192
	// MaxPortSharers is the sockets that may be bound to one port.
	MaxPortSharers = 64
	// MaxNeighbors is the machines on the link whose Ethernet addresses are remembered.
	MaxNeighbors = 128
	// MaxReassemblies is the datagrams that may be arriving in fragments at once.
	MaxReassemblies = 16
	// MaxChores is how many packets of one kind, which are for no program, may wait.
	MaxChores = 128
	// MaxPassedFiles is the descriptors in one message over a Unix socket.
	MaxPassedFiles = 253

	// MaxCommand is the bytes in a packed Command.
	MaxCommand = 256 << 10
	// MaxPath is the bytes in a packed file's path, once it is absolute and clean.
	MaxPath = 1022
	// MaxPackedFiles counts an image's directories too.
	MaxPackedFiles = 100_000
	// MaxShares is the host's folders that a machine may be given. Each is a device.
	MaxShares = 16
	// MaxLine is the bytes in a line that the shell reads from a pipe.
	MaxLine = 64 << 10
	// MaxTypedLine is the characters in a line typed at its prompt. Package term takes no more.
	MaxTypedLine = 4096
	// MaxBootLine is the bytes of boot line that "lagom image" can store.
	MaxBootLine = 1023
)
