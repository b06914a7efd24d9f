package fault

// inRequests is the faults in who pays for a packet, and in what a trace says of it.
var inRequests = []Fault{
	{"network-keeps-interrupts-off",
		replace("kernel/net/card.go", "wanted = stack.Receive(p)", "var off kernel.Lock\n\toff.Lock()\n\twanted = stack.Receive(p)\n\toff.Unlock()"),
		boot(amd64, "TestLongNetAFloodIsItsReceiversToPayFor")},
	{"frame-forgets-its-interrupt",
		replace("kernel/net/trace.go", "*slot = at\n", "\n"),
		boot(arm64, "TestBootTraceFollowsARequestFromTheInterruptToTheRead")},
	{"wake-up-forgets-its-request",
		replace("rq/wake.go", "When: q.wakeCause, ", ""),
		boot(amd64, "TestBootTraceFollowsARequestFromTheInterruptToTheRead")},
	{"worker-keeps-its-group-in-use",
		replace("kernel/net/worker.go", ", Lodger: true", ""),
		boot(arm64, "TestBootNetWorkerLetsItsGroupGo")},
	{"broadcast-reaches-one-socket",
		replace("kernel/net/inet/input.go", "return st.enqueueForAll(s, p)", "return st.enqueue(s, p)"),
		host("kernel/net/inet", "TestBroadcastReachesEverySocketOnItsPort")},
	{"busy-host-gets-a-verdict",
		replace("cmd/lab/estimate.go", "stolen < s.lasted/quietShare", "true"),
		host("cmd/lab", "TestAVerdictNeedsEveryRoundToAgree")},
	{"late-thread-is-blamed-for-a-request",
		replace("internal/trace/request.go", " && w.To <= read.At", ""),
		host("internal/trace", "TestRequestsAreFollowedOnlyByTheirLinks")},
}
