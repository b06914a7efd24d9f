package fault

// inShell is the faults in the shell, and in what it and other programs read of /proc.
var inShell = []Fault{
	{"subshells-programs-leave-its-group",
		replace("shell/internal/job/job.go", "Joins: t.Nested", "Joins: false"),
		host("shell", "TestAPipelineIsOneJob")},
	{"subshell-signals-no-grandchild",
		replace("shell/internal/job/stage.go", "range descendants", "range descendants[:0]"),
		boot(amd64, "TestBootJobControlReachesAJobsChildren")},
	{"cat-hides-why-a-write-failed",
		replace("shell/internal/commands/filters/filters.go", "cmp.Or(source.err, err)", "err"),
		host("shell", "TestFailuresNameTheirCauseAndLoseNothing")},
	{"mv-goes-a-level-too-deep",
		replace("shell/internal/commands/files/copy.go", "err == nil && info.IsDir() { // u-root", "err != nil && info != nil { // u-root"),
		host("shell", "TestFailuresNameTheirCauseAndLoseNothing")},
	{"ctrl-c-is-lost-on-a-job-that-has-ended",
		replace("shell/internal/interp/foreground.go", " || sh.Jobs.Processes(j) == nil", ""),
		host("shell", "TestCtrlCThatFindsItsProgramGoneEndsTheLine")},
	{"resident-set-in-bytes",
		replace("kernel/proc/procfs/process.go", "d.Resident/arch.PageSize, uint64", "d.Resident, uint64"),
		guest(amd64, "procfs", "TestMemoryFollowsAMapping")},
	{"control-maps-a-private-board",
		replace("examples/control/split.go", "syscall.MAP_SHARED", "syscall.MAP_PRIVATE"),
		boot(amd64, "TestBootControlLoopInItsOwnProgramNeverMisses")},
}
