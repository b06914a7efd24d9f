package main

import (
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/latency"
)

func TestLatencyFlagsMeanWhatTheyDoToCyclictest(t *testing.T) {
	const us, ms = time.Microsecond, time.Millisecond
	type plan = latency.Plan
	for flags, change := range map[string]func(*plan){
		"":                        func(*plan) {},
		"-t -a -q":                func(*plan) {},
		"-p80 -i 200":             func(p *plan) { p.Priority, p.Interval = 80, 200*us },
		"--priority=1 --loops 50": func(p *plan) { p.Priority, p.Loops, p.Duration = 1, 50, 0 },
		"-l 0":                    func(p *plan) { p.Duration = 0 },
		"-l 9 -D 2":               func(p *plan) { p.Loops, p.Duration = 9, 2*time.Second },
		"-D 10m":                  func(p *plan) { p.Duration = 10 * time.Minute },
		"-D 2d":                   func(p *plan) { p.Duration = 48 * time.Hour },
		"-t1":                     func(p *plan) { p.CPUs = []abi.CPU{0} },
		"-a 2":                    func(p *plan) { p.CPUs = []abi.CPU{2} },
		"-t 3 -a1,3":              func(p *plan) { p.CPUs = []abi.CPU{1, 3, 1} },
		"-qh400 -b 3ms":           func(p *plan) { p.Bins, p.Break = 400, 3*ms },
		"-stalls":                 func(p *plan) { p.Window = 500 * us },
		"-stalls -i 1s":           func(p *plan) { p.Interval, p.Window = time.Second, abi.MaxStallWindow },
	} {
		withRig(t, flags, func(r *rig) {
			r.cpus = 4
			r.must("latency " + flags)
			want := plan{CPUs: []abi.CPU{0, 1, 2, 3}, Interval: ms, Duration: 5 * time.Second}
			change(&want)
			if !reflect.DeepEqual(r.plan, want) {
				r.Errorf("\n got %+v\nwant %+v", r.plan, want)
			}
		})
	}
}

func TestLatencyReports(t *testing.T) {
	const table = `How late a timer wakes a thread, every 1ms:
CPU  TASK  SAMPLES     MIN    MEAN     P50     P99   P99.9     MAX
  0    50      101     1us  79.7us  51.2us   100us     3ms     3ms
`
	for flags, want := range map[string]string{
		"-q": table,
		"": table + `
   <2us   1  ##
   <4us   2  ####
   <8us   4  ########
  <16us   8  ###############
  <32us  16  #############################
  <64us  32  ##########################################################
 <128us  37  ##################################################################
 <256us   0
 <512us   0
<1024us   0
<2048us   0
<4096us   1  ##
`,
		"-h 3": table + `# Histogram
000000 000000
000001 000001
000002 000001
# Total: 000002
# Min Latencies: 000001
# Avg Latencies: 000079
# Max Latencies: 003000
# Histogram Overflows: 000099
`,
		"-q -b 2ms": table + "Task 50 on CPU 0 saw 3ms, and froze the trace.\nTry sched why 50, or trace dump.\n",
		"-q -b 3ms": table + "No sample was above 3ms.\n",
		"-json -h 2": `{"cpu":0,"id":50,"samples":101,"min_us":1,"mean_us":79.702,"p50_us":51.199,"p99_us":100.351,"p999_us":3000,"max_us":3000,` +
			`"priority":0,"interval_us":1000,"window_us":0,"break_us":0,"starved_us":0,"histogram":[0,1,2,4,8,16,32,37,0,0,0,0,1],"bins":[0,1]}` + "\n",
	} {
		withRig(t, flags, func(r *rig) { equal(r, "stdout", r.must("latency -t1 "+flags), want) })
	}
}

func TestLatencyKeepsOnlyATraceThatIsWanted(t *testing.T) {
	for source, want := range map[string]string{
		"latency -b 1ms":              `"frozen"`,
		"latency -b 1s":               `"off"`,
		"trace start; latency -b 1s":  `"recording"`,
		"trace start; latency -b 1ms": `"frozen"`,
	} {
		withRig(t, source, func(r *rig) {
			r.must(source)
			equal(r, "the trace", r.values("trace -json", "state"), want)
		})
	}
}

func TestLatencyLeavesNoLoadBehind(t *testing.T) {
	for name, test := range map[string]struct {
		prepare        func(*rig)
		status         exit.Status
		stdout, stderr string
	}{
		"at its end":         {func(*rig) {}, exit.Success, "3ms", ""},
		"after Ctrl-C":       {func(r *rig) { time.AfterFunc(time.Second/2, r.sh.In.Interrupt) }, exit.Interrupted, "3ms", ""},
		"without enough ids": {func(r *rig) { r.maxTasks = 9 }, exit.Failure, "", "short of memory, or has its 32000 tasks"},
		"without any memory": {func(r *rig) { r.traceError = syscall.ENOMEM }, exit.Failure, "", "too little memory for a trace"},
	} {
		withRig(t, name, func(r *rig) {
			before, tasks := r.state(), len(r.ids(0))
			test.prepare(r)
			stdout, stderr, s := r.run("latency -load 2 -t 3 -b 1s")
			if s != test.status || !strings.Contains(stdout, test.stdout) || !strings.Contains(stderr, test.stderr) {
				r.Errorf("got %v, %q and %q", s, stdout, stderr)
			}
			if test.stdout != "" {
				equal(r, "spinners", r.tasksThen-tasks, 4)
			}
			time.Sleep(time.Second)
			equal(r, "state", r.state(), before)
		})
	}
}
