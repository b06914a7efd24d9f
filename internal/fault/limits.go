package fault

// inLimits is the faults in what a user can run out of. Most move a limit by one.
var inLimits = []Fault{
	{"a-watch-too-many",
		replace("kernel/vfs/epoll.go", "target.watches.Len() == abi.MaxWatches", "target.watches.Len() > abi.MaxWatches"),
		boot(amd64, "TestBootSmallLimitsAreExact")},
	{"longest-name-is-refused",
		replace("kernel/vfs/walk.go", "len(name) > abi.MaxName", "len(name) >= abi.MaxName"),
		boot(arm64, "TestBootSmallLimitsAreExact")},
	{"a-byte-too-many-in-a-command",
		replace("kernel/proc/command.go", "source.len() > abi.MaxCommand", "source.len() > abi.MaxCommand+1"),
		boot(amd64, "TestBootSmallLimitsAreExact")},
	{"a-link-too-many",
		replace("kernel/vfs/path.go", "p.links > abi.MaxLinks", "p.links > abi.MaxLinks+1"),
		boot(arm64, "TestBootLimitsOfFilesAndSocketsAreExact")},
	{"rename-goes-a-level-too-deep",
		replace("kernel/vfs/memfs/tree.go", "depth == abi.MaxRenameDepth", "depth > abi.MaxRenameDepth"),
		boot(amd64, "TestBootLimitsOfFilesAndSocketsAreExact")},
	{"memory-files-outgrow-their-share",
		replace("kernel/vfs/memfs/memfs.go", "used+size > fs.limit", "used+size > fs.limit+fs.limit/100"),
		boot(arm64, "TestBootLimitsOfFilesAndSocketsAreExact")},
}
