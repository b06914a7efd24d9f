package main

// allCommands returns the shell's commands, in the order that help lists them.
func allCommands() []*command {
	return []*command{
		bgCommand(),
		chrtCommand(),
		dmesgCommand(),
		fgCommand(),
		freeCommand(),
		groupCommand(),
		helpCommand(),
		infoCommand(),
		jobsCommand(),
		killCommand(),
		latencyCommand(),
		lsCommand(),
		niceCommand(),
		poweroffCommand(),
		psCommand(),
		reniceCommand(),
		schedCommand(
			probeCommand(),
			queueCommand(),
			statCommand(),
			whyCommand(),
			schedNiceCommand(),
			sliceCommand(),
			sleepRuleCommand(),
			policyCommand(),
			reserveCommand(),
		),
		selftestCommand(),
		sleepCommand(),
		spinCommand(),
		tasksetCommand(),
		topCommand(),
		traceCommand(),
		vmstatCommand(),
		waitCommand(),
	}
}
