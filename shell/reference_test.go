package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/interp"
)

// This file generates the shell's reference. It is a test because it runs the
// shell on the fake kernel: the page has what help prints, and the keys that
// each command really writes.

var update = flag.Bool("update", false, "write "+referencePage)

const referencePage = "../docs/shell-reference.md"

const referenceHead = `<!-- Generated from the shell's commands by go generate ./shell. DO NOT EDIT. -->

# The shell's commands

Each section has what ´help CMD´ prints, and the keys of the command's JSON. [The shell](shell.md) describes the language and jobs.

With ´-json´, a command prints one object for each row, each on its own line. A key ends with its unit, and times may have
fractions. What the text shows as a dash is ´0´, ´""´ or ´[]´. Element i of a histogram counts the samples under 2^i µs that fit
no earlier element. When a task is changed, ´threads_left´ counts the threads of its program that were not.
`

// A jsonReport says how to make a command print its keys, and what their names leave unsaid.
type jsonReport struct {
	examples []string // each with other keys
	notes    string   // in Markdown, with ´ for a backquote
}

var jsonReports = map[string]jsonReport{
	"chrt":         {examples: []string{"chrt -p 10", "chrt -f -p 5 10", "chrt -m"}},
	"dmesg":        {},
	"free":         {notes: "The figures include the shell itself."},
	"group":        {notes: "´cpu_time_ms´ includes the groups within, and ´tasks´ does not."},
	"group create": {examples: []string{"group create night"}},
	"group set":    {examples: []string{"group set batch -weight 50"}},
	"group move":   {examples: []string{"group move batch 10"}},
	"group list":   {},
	"info":         {notes: "There is one row for the machine, then one for each CPU, then one for each range of RAM."},
	"ip":           {examples: []string{"ip address", "ip route", "ip -s link"}},
	"ping":         {[]string{"ping -c 1 localhost"}, "There is one row for each answer, and then the summary."},
	"ss":           {notes: "´pid´ is 0 once the program has closed the socket or ended. ´protocol´ is tcp, udp or icmp."},
	"jobs":         {notes: "´state´ is running, stopped, done or killed."},
	"latency": {
		[]string{"latency", "latency -h 100"},
		"´window_us´ is 0 without -stalls. ´break_us´ is the sample with which this thread froze the trace, and ´starved_us´ how long\n" +
			"it had waited if it was starved. ´bins´ has a count for each microsecond.",
	},
	"ls": {notes: "´program´ is true of a file that is executable. /dev, /proc and /sys are left out unless they are named."},
	"ps": {notes: "A kernel task's ´pid´ is 0. A throttled task's ´state´ is R, and its ´waits_in´ is quota or budget. A program's settings are\n" +
		"those of its first thread. ´cpu_percent´, ´wait_percent´, ´turns´ and ´turn_us´ are over the window, summed over the live\n" +
		"threads. The other counters are since the task began."},
	"renice": {examples: []string{"renice 5 10"}},
	"sched": {notes: "The last row's ´cpu´ is \"total\". ´ready´ includes the running task, and ´timer_interrupts´ the shell's own timer.\n" +
		"´wake_p99_us´ and ´preempt_p99_us´ are rounded up to a power of two. Each wake-up counts once in each of three pairs: last or\n" +
		"other CPU, idle or busy CPU, and local or remote."},
	"sched probe":  {},
	"sched queue":  {notes: "´weight´, ´lag_us´ and ´deadline_us´ are 0 for a task that EEVDF does not schedule."},
	"sched stat":   {examples: []string{"sched stat 10"}},
	"sched nice":   {examples: []string{"sched nice 10 5"}},
	"sched slice":  {examples: []string{"sched slice 10 500us"}},
	"sched sleep":  {examples: []string{"sched sleep", "sched sleep carry"}},
	"sched policy": {examples: []string{"sched policy", "sched policy rr"}},
	"sched rt":     {notes: "A ´runtime_us´ of -1 is no limit."},
	"sched why": {
		[]string{"sched why 10"},
		"The keys after ´waits´ are there only if the task waited. ´whole´ is true if the trace has both ends of the wait. ´origin´ is\n" +
			"woken, timer, started, descheduled or before the trace. ´instead´ lists what ran meanwhile, longest first; its ´id´ is 0\n" +
			"for a halted CPU. ´requests´ and ´slowest_request´, a row of ´trace requests´, are there if its program read any.",
	},
	"selftest":       {notes: "´verdict´ is PASS, FAIL or SKIP."},
	"spin":           {},
	"taskset":        {examples: []string{"taskset -p 10", "taskset -p 1 10"}},
	"top":            {examples: []string{"top -n 1"}},
	"trace":          {notes: "´state´ is off, recording or frozen."},
	"trace requests": {},
	"vmstat":         {},
}

func TestReferenceIsUpToDate(t *testing.T) {
	var page strings.Builder
	page.WriteString(referenceHead)
	withRig(t, "help", func(r *rig) { fmt.Fprintf(&page, "\n```text\n%s```\n", r.must("help")) })
	for _, cmd := range everyCommand() {
		level := strings.Repeat("#", 1+len(strings.Fields(cmd.Name)))
		withRig(t, "help "+cmd.Name, func(r *rig) {
			fmt.Fprintf(&page, "\n%s %s\n\n```text\n%s```\n", level, cmd.Name, r.must("PATH=; help "+cmd.Name))
		})
		if slices.Contains(cmd.Flags, interp.JSONFlag) {
			page.WriteString(describeJSON(t, cmd.Name))
		}
	}
	want := strings.ReplaceAll(page.String(), "´", "`")
	if *update && !t.Failed() {
		if err := os.WriteFile(referencePage, []byte(want), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(referencePage)
	if err != nil || string(got) != want {
		t.Errorf("%s is missing or out of date: run go generate ./shell", referencePage)
	}
}

// describeJSON returns the table of a command's keys, and its notes.
func describeJSON(t *testing.T, name string) string {
	report, listed := jsonReports[name]
	if !listed {
		t.Errorf("%s takes -json: add it to jsonReports", name)
	}
	if report.examples == nil {
		report.examples = []string{name}
	}
	text := "\n| With ´-json´ | Keys |\n|---|---|\n"
	for _, example := range report.examples {
		withRig(t, example, func(r *rig) {
			for _, keys := range r.keysOf(example) {
				text += fmt.Sprintf("| ´%s´ | %s |\n", example, keys)
			}
		})
	}
	if report.notes == "" {
		return text
	}
	for _, key := range regexp.MustCompile(`´\w+´`).FindAllString(report.notes, -1) {
		if !strings.Contains(text, key) {
			t.Errorf("the notes on %s mention %s, which is not one of its keys", name, key)
		}
	}
	return text + "\n" + report.notes + "\n"
}

// keysOf runs a command on a machine where every report has rows, and returns
// the keys of each kind of row.
func (r *rig) keysOf(command string) (kinds []string) {
	r.log = "a line\n"
	r.must("group create batch; spin; nap 1h &")
	r.stageWait(abi.Ready)
	r.stageRequest()
	stdout, stderr, s := r.run(command + " -json")
	if s != exit.Success || stdout == "" {
		r.Fatalf("%v, stdout %q, stderr %q", s, stdout, stderr)
	}
	for row := range strings.Lines(stdout) {
		keys := r.objectKeys(row)
		if !slices.Contains(kinds, keys) {
			kinds = append(kinds, keys)
		}
	}
	return kinds
}

// objectKeys lists an object's keys in order. After a list of objects come their keys, in brackets.
func (r *rig) objectKeys(object string) string {
	var keys []string
	d := json.NewDecoder(strings.NewReader(object))
	_, err := d.Token() // the opening brace
	for err == nil && d.More() {
		key, _ := d.Token() // Decode meets any error again
		var value json.RawMessage
		err = d.Decode(&value)
		entry := fmt.Sprintf("´%s´", key)
		if strings.HasPrefix(string(value), "[{") {
			entry += " [" + r.objectKeys(string(value[1:])) + "]"
		}
		keys = append(keys, entry)
	}
	if err != nil {
		r.Fatalf("%q: %v", object, err)
	}
	return strings.Join(keys, ", ")
}
