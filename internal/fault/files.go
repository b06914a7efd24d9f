package fault

// inWritableFiles is the faults in files that can be written, in exec and in sockets.
var inWritableFiles = []Fault{
	{"unlock-keeps-the-middle",
		replace("kernel/vfs/locklist.go", "rest.Start, held.End = request.End, request.Start", "rest.Start = held.End"),
		host("kernel/vfs", "TestLocksCoverJustWhatWasAskedFor")},
	{"locks-outlive-their-program",
		replace("kernel/vfs/table.go", "if t.locked.Load() && old.inode", "if false && old.inode"),
		guest(arm64, "linux", "TestLocksWaitForAHolderThatIsKilled")},
	{"directory-moves-into-itself",
		replace("kernel/vfs/memfs/tree.go", "e.inode.holds(toDir); loops {", "e.inode.holds(toDir); loops && false {"),
		boot(amd64, "TestBootRandomFileOperationsMatchLinux")},
	{"freed-page-is-not-refunded",
		replace("kernel/vfs/memfs/file.go", "\tmem.FreePage(page)\n\tn.fs.refund(arch.PageSize)\n", "\tmem.FreePage(page)\n"),
		guest(amd64, "linux", "TestFullFolderRefusesWritesUntilFilesAreRemoved")},
	{"futex-in-a-file-is-private",
		replace("kernel/proc/futextable.go", "SharedWord(address); file != nil {", "SharedWord(address); file != nil && false {"),
		guest(arm64, "linux", "TestFutexInAFileWakesAnotherProgram")},
	{"groups-are-hidden-from-go",
		replace("kernel/proc/procfs/tree.go", "return kernel.HasGroups()", "return kernel.HasGroups() && false"),
		boot(arm64, "TestBootGOMAXPROCSFollowsTheQuota")},
	{"exec-keeps-every-descriptor",
		replace("kernel/proc/exec.go", "\tp.files.Exec()\n", ""),
		guest(amd64, "linux", "TestExecKeepsTheProcessAndItsDescriptors")},
	{"socket-can-be-sent-to-itself",
		replace("kernel/net/unixdata.go", "(inside == e || inside.parcels > 0)", "inside.parcels > 0"),
		guest(arm64, "linux", "TestDescriptorPassesThroughASocket")},
}
