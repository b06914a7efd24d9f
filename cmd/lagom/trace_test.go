package main

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/trace"
)

// awkwardName is that of task 1 in the golden dump, which waits from 1 to 3.01 ms.
const awkwardName = `<b>"x"&`

func goldenDump(t *testing.T) string {
	text, err := os.ReadFile("../../internal/trace/testdata/version1.dump")
	check(t, err)
	return string(text)
}

// convert prepares "lagom trace" in a directory that holds the log as run.log.
func convert(t *testing.T, log string, args ...string) *invocation {
	in := invoke(t, append([]string{"trace"}, args...)...)
	in.Dir, in.Stdin = t.TempDir(), strings.NewReader(log)
	check(t, os.WriteFile(filepath.Join(in.Dir, "run.log"), []byte(log), 0o644))
	return in
}

func (in *invocation) read(name string) string {
	in.t.Helper()
	text, err := os.ReadFile(filepath.Join(in.Dir, name))
	check(in.t, err)
	return string(text)
}

func (in *invocation) files() string {
	names, err := filepath.Glob(filepath.Join(in.Dir, "*"))
	check(in.t, err)
	return strings.ReplaceAll(strings.Join(names, " "), in.Dir+"/", "")
}

// svgText returns the texts that a picture shows. It must be well-formed XML.
func svgText(t *testing.T, svg string) (texts []string) {
	t.Helper()
	var within string
	for d := xml.NewDecoder(strings.NewReader(svg)); ; {
		token, err := d.Token()
		if err == io.EOF {
			return texts
		}
		check(t, err)
		switch token := token.(type) {
		case xml.StartElement:
			if within = token.Name.Local; !slices.Contains([]string{"svg", "rect", "path", "text", "title"}, within) {
				t.Errorf("the picture has an element <%s>", within)
			}
		case xml.EndElement:
			within = ""
		case xml.CharData:
			if within == "text" {
				texts = append(texts, string(token))
			}
		}
	}
}

func TestTracePictureShowsTheWaitThatFrozeIt(t *testing.T) {
	in := convert(t, goldenDump(t), "run.log")
	in.start().finish(0)
	texts := svgText(t, in.read("run.svg"))
	for _, want := range []string{
		"The trace was frozen by task 1 (" + awkwardName + "), which was held up for 2.02ms.",
		"12345 older events were lost.", "CPU 0", "CPU 1", awkwardName + " #1", "waiting 2.01ms: interrupts off", "woken",
	} {
		if !slices.Contains(texts, want) {
			t.Errorf("%q is not among %q", want, texts)
		}
	}
}

func TestTraceShowsARequest(t *testing.T) {
	dump, err := os.ReadFile("../../internal/trace/testdata/version3.dump")
	check(t, err)
	in := convert(t, string(dump), "-request", "run.log")
	in.start().finish(0)
	texts := svgText(t, in.read("run.svg"))
	for _, want := range []string{
		"The one request: data on port 80 was read 400us after the card's interrupt at 0.008500s.", "data on port 80", "waits to be read, 290us",
	} {
		if !slices.Contains(texts, want) {
			t.Errorf("%q is not among %q", want, texts)
		}
	}
	for _, want := range []string{
		`"ph":"b","name":"data on port 80","cat":"request","ts":8500.000,"id":1`, `"ph":"e","name":"waits for TCP","cat":"request","ts":8600.000,"id":1`,
	} {
		if !strings.Contains(in.read("run.json"), want) {
			t.Errorf("the JSON lacks %s", want)
		}
	}
	convert(t, goldenDump(t), "-request", "run.log").start().finish(1)
}

func TestTraceForPerfettoHasTracksTurnsAndFlows(t *testing.T) {
	in := convert(t, goldenDump(t), "run.log")
	in.start().finish(0)
	var file struct {
		TraceEvents []struct {
			Ph, Name string
			Tid, ID  int
			Ts, Dur  float64
			Args     struct{ Name string }
		}
	}
	check(t, json.Unmarshal([]byte(in.read("run.json")), &file))
	tracks := map[int]string{}
	var got []string
	for _, e := range file.TraceEvents {
		if e.Name == "thread_name" {
			tracks[e.Tid] = e.Args.Name
		}
		got = append(got, fmt.Sprintf("%s: %s %s %v+%v #%d", tracks[e.Tid], e.Ph, e.Name, e.Ts, e.Dur, e.ID))
	}
	for _, want := range []string{
		"CPU 1: X " + awkwardName + " #1 3010+5990 #0",
		awkwardName + " #1: X waiting: interrupts off 1000+2010 #0",
		awkwardName + " #1: X running 3010+5990 #0",
		"CPU 0: X wake-up 1000+0 #0", "CPU 0: s wake-up 1000+0 #1", "CPU 1: f wake-up 3010+0 #1",
		"CPU 0: i IPI 2+0 #0", "CPU 0: i migration 1000+0 #0", "CPU 1: i throttle 3000+0 #0", "CPU 1: i timer 2.5+0 #0",
		"CPU 1: i 12345 earlier events were lost 2.5+0 #0",
	} {
		if !slices.Contains(got, want) {
			t.Errorf("%q is not among\n%s", want, strings.Join(got, "\n"))
		}
	}
}

// loopDump has a loop wake promptly at 1.001 s. At 1.002 s it waits 2 ms for a P, and
// then 1 ms for a collection.
func loopDump(t *testing.T) string {
	const us, second = abi.Time(time.Microsecond), abi.Time(time.Second)
	const loop, worker = 1, 2
	d := trace.Trace{
		TraceSpan: abi.TraceSpan{CPUs: 1, Start: second, End: 2 * second},
		Tasks:     map[abi.TaskID]abi.TraceTask{loop: {ID: loop, Program: 1, Name: abi.NameOf("app")}, worker: {ID: worker, Program: 1, Name: abi.NameOf("app")}},
		Threads:   map[abi.TaskID]abi.Name{loop: abi.NameOf("loop"), worker: abi.NameOf("<&\x01\xff>")},
	}
	add := func(when, at abi.Time, kind abi.EventKind, task, other abi.TaskID) {
		e := abi.Event{When: second + when*us, At: second + at*us, Kind: kind, Task: task, Other: other, Arrival: abi.ArrivedWoken}
		if task == loop {
			e.Policy, e.Priority, e.Readiness = abi.PolicyFIFO, 90, abi.Ready
		}
		d.Events = append(d.Events, trace.Event{Event: e})
	}
	wake := func(due abi.Time) {
		add(due, due+2, abi.EventTimer, worker, 0)
		add(due, due+2, abi.EventReady, loop, worker)
		add(due+2, due+3, abi.EventSwitch, loop, worker)
	}
	sleep := func(at abi.Time) { add(at, at, abi.EventSwitch, worker, loop) }
	wake(1000)
	sleep(1010)
	wake(2000)
	add(0, 2005, abi.EventAwaitsP, loop, worker)
	sleep(2006)
	wake(4000)
	add(0, 4005, abi.EventAwaitsWorld, loop, worker)
	sleep(4006)
	wake(5000)
	add(0, 5005, abi.EventWaitOver, loop, 0)
	sleep(5020)
	var text strings.Builder
	check(t, d.WriteDump(&text))
	return text.String()
}

func TestTraceOfAStretchShowsThatAlone(t *testing.T) {
	const red = "#d1242f"
	for args, want := range map[string][]string{
		"-task 1 -from 1.000995s -to 1.001015s": {"From 1.000995s to 1.001015s, which is 20us", "Reason: switching", ">1.001000s<", ": 4 events in 20us."},
		"-from 1004ms -to 1006ms":               {"held up for 3.01ms, of which 1.01ms is in this stretch", "Reason: world stopped", ">1005.0ms<"},
	} {
		in := convert(t, loopDump(t), append(strings.Fields(args), "run.log")...)
		in.start().finish(0)
		svg := in.read("run.svg")
		for _, text := range want {
			if got := in.stdout.String() + svg; !strings.Contains(got, text) {
				t.Errorf("%s: %q is not in\n%s", args, text, got)
			}
		}
		if strings.Contains(svg, red) || strings.Contains(in.read("run.json"), `"ts":1002`) {
			t.Errorf("%s: the picture has red in it, or the JSON has what came at 1.002 s", args)
		}
	}
}

func TestTraceShowsWaitsInTheRuntime(t *testing.T) {
	in := convert(t, loopDump(t), "run.log")
	in.start().finish(0)
	texts := svgText(t, in.read("run.svg"))
	for _, want := range []string{"loop #1", "waiting 2ms: needs a P, lends to <&\ufffd\ufffd> #2", "world stopped"} {
		if !slices.Contains(texts, want) {
			t.Errorf("%q is not among %q", want, texts)
		}
	}
	type slice struct {
		Ph, Name string
		Tid      int
		Ts, Dur  float64
	}
	var file struct{ TraceEvents []slice }
	check(t, json.Unmarshal([]byte(in.read("run.json")), &file))
	for _, want := range []slice{{"X", "waiting: needs a P", 1, 1002000, 3005}, {"X", "world stopped", 1, 1004005, 995}, {"X", "running", 1, 1005005, 15}} {
		if !slices.Contains(file.TraceEvents, want) {
			t.Errorf("%v is not among %v", want, file.TraceEvents)
		}
	}
	// A viewer drops or misplaces a slice that begins inside another and ends outside it.
	for _, a := range file.TraceEvents {
		for _, b := range file.TraceEvents {
			if a.Tid == b.Tid && a.Ts < b.Ts && b.Ts < a.Ts+a.Dur && a.Ts+a.Dur < b.Ts+b.Dur {
				t.Errorf("%v overlaps %v", a, b)
			}
		}
	}
}

func TestTraceSaysWhatItDid(t *testing.T) {
	whole := goldenDump(t)
	damaged := strings.Replace(whole, "8000000 8", "8000001 8", 1)
	for _, test := range []struct {
		log, args   string
		status      int
		said, files string
	}{
		{whole, "run.log", 0, "Wrote run.json and run.svg: 8 events in 9ms.", "run.json run.log run.svg"},
		{whole, "-", 0, "Wrote trace.json", "run.log trace.json trace.svg"},
		{whole, "/dev/stdin", 0, "Wrote trace.json", "run.log trace.json trace.svg"},
		{whole, "-o /dev/null run.log", statusUsage, "want a name to which .json and .svg can be added", "run.log"},
		{whole, "-o ./ run.log", statusUsage, "want a name", "run.log"},
		{whole, "run.log -o a.svg", 0, "Wrote a.svg:", "a.svg run.log"},
		{whole, "-task 2 -o a run.log", 0, "Reason: throttled.", "a.json a.svg run.log"},
		{whole, "-from 100us -to 200us -o a.svg run.log", 0, "No task waited", "a.svg run.log"},
		{whole + whole, "-o a.svg run.log", 0, "has 2 dumps", "a.svg run.log"},
		{whole[:len(whole)-40], "-o a.svg run.log", 0, "truncated: its end is missing. The 7 whole events", "a.svg run.log"},
		{whole[40:], "-o a.svg run.log", 0, "truncated: its beginning is missing", "a.svg run.log"},
		{whole[:strings.Index(whole, "\n")], "-o a run.log", 0, "The 0 whole events", "a.json a.svg run.log"},
		{damaged, "-salvage -o a.svg run.log", 0, "damaged: line 13", "a.svg run.log"},
		{damaged, "run.log", statusFailed, "line 13 fails its checksum", "run.log"},
		{strings.ReplaceAll(whole, "@lagom1 ", "@lagom4 "), "run.log", statusFailed, "version 4", "run.log"},
		{"lagom> ps\n", "run.log", statusFailed, "run.log: there is no trace dump", "run.log"},
		{whole, "nowhere", statusFailed, "no such file", "run.log"},
		{whole, "-task 9 run.log", statusFailed, "no wait of task 9", "run.log"},
		{whole, "-from 5s run.log", statusFailed, "it runs from 0.000001s to 0.009000s", "run.log"},
		{whole, "-from 2ms -o a.svg run.log", 0, "waited 2.01ms for CPU 1, of which 1.01ms is in this stretch", "a.svg run.log"},
		{whole, "-from 2ms -to 1ms run.log", statusUsage, "-from must be earlier than -to", "run.log"},
		{whole, "-from 1ns -to 2400ns -o a.svg run.log", 0, "Events were lost until", "a.svg run.log"},
		{earlier(t, "run.trace"), "-salvage -o a run.log", 0, "0 events in 280ms", "a.json a.svg run.log"},
		{whole, "-from 5 run.log", statusUsage, "such as 1.25s", "run.log"},
		{whole, "", statusUsage, "usage: lagom trace [flags] FILE", "run.log"},
		{whole, "run.log run.log", statusUsage, "usage: lagom trace [flags] FILE", "run.log"},
	} {
		in := convert(t, test.log, strings.Fields(test.args)...)
		in.start().finish(test.status)
		if said := in.stdout.String() + in.stderr.String(); !strings.Contains(said, test.said) || in.files() != test.files {
			t.Errorf("lagom trace %s: got %q and the files %s, want %q and %s", test.args, said, in.files(), test.said, test.files)
		}
	}
}

func TestTraceNeverWritesOverItsInput(t *testing.T) {
	in := convert(t, goldenDump(t), "run.json")
	check(t, os.Rename(filepath.Join(in.Dir, "run.log"), filepath.Join(in.Dir, "run.json")))
	if in.refuses(statusFailed, "it is also an input"); in.read("run.json") != goldenDump(t) {
		t.Error("the dump has changed")
	}
}

func TestRunWithoutADumpSparesTheLastTrace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.trace")
	check(t, os.WriteFile(path, []byte(goldenDump(t)), 0o644))
	in := boot(t, "", "-trace", path) // the fake kernel ignores the boot line's word
	in.start().finish(statusFailed)
	if kept, _ := os.ReadFile(path); string(kept) != goldenDump(t) || !strings.Contains(in.stderr.String(), "is not written") {
		t.Errorf("got %q, and the file holds %q", &in.stderr, kept)
	}
	boot(t, "", "-trace", filepath.Join(path, "below")).refuses(statusFailed, "below: not a directory")
}
