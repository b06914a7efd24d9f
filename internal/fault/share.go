package fault

// inShares is the faults in shared folders.
var inShares = []Fault{
	{"9p-reply-to-another-is-believed",
		replace("kernel/vfs/ninep/protocol/call.go", " || tag != binary.LittleEndian.Uint16(c.Head[tagOffset:])", " || tag == 0"),
		host("kernel/vfs/ninep/protocol", "TestBadRepliesAreRefused")},
	{"9p-short-write-counts-as-whole",
		replace("kernel/vfs/ninep/protocol/client.go", "total += n", "total += len(part)"),
		host("kernel/vfs/ninep/protocol", "TestShortWritesAreContinued")},
	{"share-loses-a-dead-childs-mapping",
		replace("kernel/vfs/ninep/mapped.go", "\tn.flushOrSay()\n\tn.unref()", "\tn.unref()"),
		boot(amd64, "TestBootShareHasWhatWasWritten")},
	{"share-keeps-stale-pages",
		replace("kernel/vfs/ninep/mapped.go", "\tn.writeBack()\n\tn.cache.Invalidate()", "\tn.writeBack()"),
		boot(arm64, "TestBootShareShowsTheHostsChanges")},
	{"share-truncates-a-files-successor",
		replace("kernel/vfs/ninep/attributes.go", "s.ID != n.id || ", ""),
		boot(amd64, "TestBootShareShowsTheHostsChanges")},
	{"open-fails-during-a-rename",
		replace("kernel/linux/path.go", "maxWalks = 64", "maxWalks = 1"),
		boot(amd64, "TestBootShareReplacesFilesAtomically")},
	{"machine-ended-before-write-back",
		replace("qemu/run.go", "\tr.awaitWriteBack(drained)\n", ""),
		boot(amd64, "TestBootShareHasMappingsHoweverTheMachineEnds")},
}
