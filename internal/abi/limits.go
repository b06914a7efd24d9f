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
	MaxFiles = 1024
	// MaxWatches is how many epoll watches one file may have. It bounds the work of a write.
	MaxWatches = 64
	// MaxLockChain is how many holders of priority-inheriting locks may wait one behind another.
	MaxLockChain = 32
	// StackSize is the bytes of stack that a program starts with.
	StackSize = 8 << 20

	// MaxCommand is the bytes in a packed Command.
	MaxCommand = 256 << 10
	// MaxPath is the bytes in a path, once it is absolute and clean.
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
