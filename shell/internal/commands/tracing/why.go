package tracing

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
)

var anyThreadFlag = interp.Flag{Name: "-a", Long: "--all-tasks", Help: "all its program's threads, the most urgent first"}

// Why returns the command sched why.
func Why() *interp.Command {
	return &interp.Command{
		Name: "sched why", Args: "<pid> [ms]", Min: 1, Max: 2, Timed: true,
		Flags:   []interp.Flag{anyThreadFlag, interp.JSONFlag},
		Summary: "explain a task's longest recent wait",
		Detail: `Explain a task's longest recent wait, for a CPU or inside Go's runtime: what
woke it, what ran instead, why, and what would help. It reads the trace, if one
is recording or frozen, and prefers the wait that froze it. Otherwise it records
a window of its own, 1000 ms by default. It also follows the program's slowest
request.`,
		Choices: interp.JobChoices,
		Run:     why,
	}
}

// A verdict is what sched why found. Without a wait, its Explanation is nil.
type verdict struct {
	*trace.Explanation
	timeline *trace.Timeline
	id       abi.TaskID
	waits    int
	source   string          // the time that was looked at
	which    string          // of the waits this is
	holdup   *trace.Holdup   // if one of the tasks froze the trace
	others   []*waiter       // with -a, the other threads that waited
	requests []trace.Request // that its program read
	unseen   bool            // the kernel cannot see the program's waits in Go's runtime
	advice   advice
}

func why(c *interp.Call) error {
	s, err := recentTimeline(c)
	if err != nil {
		return err
	}
	v := judge(s)
	if v.Explanation != nil {
		if v.advice, err = advise(c.Kernel, v.Explanation); err != nil {
			return err
		}
	}
	if c.Has(interp.JSONFlag) {
		return printVerdictJSON(c, v)
	}
	return printVerdict(c, v)
}

// judge chooses the wait to explain.
func judge(s subject) verdict {
	t := s.Timeline
	waits := t.WaitsOf(s.ids...)
	v := verdict{timeline: t, id: s.ids[0], waits: len(waits), source: "the last " + trace.Brief(t.Whole.Len())}
	v.requests = requestsOf(t, v.id)
	if s.frozen {
		v.source = "the frozen trace's " + trace.Brief(t.Whole.Len())
	}
	v.unseen = len(s.live) > 0 && s.live[0].Program != 0 && s.live[0].GoRelease == abi.Name{}
	if slices.Contains(s.ids, t.Mark.Task) {
		v.holdup = new(t.Holdup())
	}
	waiters := byUrgency(waits, s.live)
	if len(waiters) == 0 {
		return v
	}
	chosen := waiters[0].longest
	v.which = fmt.Sprintf("the longest of %s in %s", format.Plural(len(waiters[0].waits), "wait"), v.source)
	if v.holdup != nil {
		// The task that froze a trace may have waited longer while it was starting.
		marked := slices.DeleteFunc(waits, func(w trace.Wait) bool { return !t.Marks(w) })
		if len(marked) > 0 {
			chosen, v.which = trace.Longest(marked), "its longest wait in that time"
		}
	}
	v.Explanation, v.id = t.Explain(chosen), chosen.ID
	v.others = slices.DeleteFunc(waiters, func(w *waiter) bool { return w.ID == v.id })
	return v
}

// A subject is a timeline, and the tasks in it that a call asks about.
type subject struct {
	*trace.Timeline
	frozen bool
	ids    []abi.TaskID
	live   []abi.Task // those of them that have not ended
}

// recentTimeline returns the trace that there is, or one made for the purpose.
func recentTimeline(c *interp.Call) (s subject, err error) {
	var status abi.Trace
	if err := c.Kernel.Trace(&status); err != nil {
		return s, err
	}
	if status.State == abi.NoTrace {
		defer func() { err = cmp.Or(err, Clear(c)) }()
		err = recordWindow(c)
	} else if len(c.Args) > 1 {
		err = exit.Usagef("there is a trace to read, so it takes no window; trace clear discards that")
	}
	if err != nil {
		return s, err
	}
	// They are looked at while the trace records, so that it shows what became of them.
	live, unknown := c.FindThreads(c.Args[0])
	if unknown != nil {
		live = nil
	}
	recorded, err := readTrace(c.Kernel)
	if err != nil {
		return s, err
	}
	s = subject{Timeline: trace.NewTimeline(recorded), frozen: status.State == abi.TraceFrozen, live: live}
	for _, task := range live {
		s.ids = append(s.ids, task.ID)
		if !s.frozen {
			s.AddStarved(&task)
		}
	}
	s.ids = append(s.ids, tracedThreads(c, recorded, live)...)
	if s.ids == nil {
		return s, unknown
	}
	return s, nil
}

const defaultWindow = time.Second

func recordWindow(c *interp.Call) error {
	window := defaultWindow
	_, err := c.FindTask(c.Args[0])
	if err == nil && len(c.Args) > 1 {
		window, err = parse.Window.Parse(c.Args[1])
	}
	if err != nil {
		return err
	}
	return recordFor(c, window)
}

func recordFor(c *interp.Call, window time.Duration) error {
	if err := startTrace(c); err != nil {
		return err
	}
	return interp.Pause(c.Context, window)
}

// tracedThreads is FindThreads for a trace, which has tasks that have ended too.
func tracedThreads(c *interp.Call, t *trace.Trace, live []abi.Task) (ids []abi.TaskID) {
	id, _ := parse.Int("pid", c.Args[0], 1, abi.MaxTaskID) // 0, which no task has, if it is no number
	if len(live) > 0 {
		id = live[0].ID
	}
	named, found := t.Tasks[id]
	if !found {
		return nil
	}
	for _, task := range t.Tasks {
		if c.Has(anyThreadFlag) && task.Program != 0 && task.Program == named.Program {
			ids = append(ids, task.ID)
		}
	}
	return append([]abi.TaskID{id}, ids...)
}
