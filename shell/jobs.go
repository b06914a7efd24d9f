package main

import (
	"fmt"
	"math"

	"github.com/lagom-os/lagom/shell/internal/table"
)

func jobsCommand() *command {
	return &command{
		name: "jobs", flags: []flag{jsonFlag},
		summary: "list the programs that the shell started",
		detail: `List the programs that the shell started. One that has ended is listed once,
unless the shell has told of it already.`,
		run: jobs,
	}
}

func jobs(c *call) error {
	all := c.jobs.all()
	for _, j := range all {
		c.jobs.markTold(j)
	}
	return newTable(c, []table.Column[*job]{
		{Key: "job", Heading: "JOB", Left: true, Cell: func(j *job) table.Cell { return table.Int(j.number).As(j.name()) }},
		{Key: "pid", Heading: "PID", Cell: func(j *job) table.Cell { return table.Int(j.pid) }},
		{Key: "state", Heading: "STATE", Left: true, Cell: func(j *job) table.Cell { return table.String(phaseNames[j.state.phase]).As(j.state.String()) }},
		{Key: "status", Cell: func(j *job) table.Cell { return table.Int(j.state.status()) }},
		{Key: "signal", Cell: func(j *job) table.Cell { return table.Int(j.state.signal) }},
		{Key: "command", Heading: "COMMAND", Left: true, Cell: func(j *job) table.Cell { return table.String(j.command) }},
	}).Print(all...)
}

const whichJob = `JOB is %N, N or a pid. The default, %%, is the job that stopped last or, if
none is stopped, the one that started last.`

func fgCommand() *command {
	return &command{
		name: "fg", args: "[JOB]", max: 1,
		summary: "continue a job in the foreground",
		detail:  "Continue a job in the foreground, where it has the console, and wait for it.\n" + whichJob,
		choices: jobChoices,
		run: func(c *call) error {
			return c.foreground(c.ctx, func() (*job, error) {
				return resume(c, func(j *job) { fmt.Fprintln(c.stdout, j.command) })
			})
		},
	}
}

func bgCommand() *command {
	return &command{
		name: "bg", args: "[JOB]", max: 1,
		summary: "continue a stopped job in the background",
		detail:  "Continue a stopped job in the background. If it reads, it waits for fg.\n" + whichJob,
		choices: jobChoices,
		run: func(c *call) error {
			j, err := resume(c, func(j *job) { fmt.Fprintln(c.stderr, j) })
			if err == nil {
				c.lastStarted = fmt.Sprint(j.pid)
			}
			return err
		},
	}
}

// resume continues the job that the call's argument names. At a prompt it
// first calls tell, which so comes before any output of the job's.
func resume(c *call, tell func(*job)) (*job, error) {
	word := c.arg(currentJob)
	j, err := c.jobs.findLive(word)
	if err != nil {
		if j, _ = c.jobs.findLive("%" + word); j == nil {
			return nil, err
		}
	}
	j.state = jobState{phase: running}
	c.jobs.markTold(j) // so that the next stop is news, however soon it comes
	if c.interactive {
		tell(j)
	}
	return j, c.jobs.signal(j, sigCont)
}

func waitCommand() *command {
	return &command{
		name: "wait", args: "[JOB...]", max: math.MaxInt,
		summary: "wait for jobs to end",
		detail: `Wait for jobs to end or stop, and take the status of the last. JOB is %N or a
pid, such as $!. With none, wait for every job, and succeed.`,
		choices: jobChoices,
		run:     wait,
	}
}

func wait(c *call) error {
	var awaited []*job
	for _, word := range c.args {
		j, err := c.jobs.find(word)
		if err != nil {
			return err
		}
		awaited = append(awaited, j)
	}
	if len(c.args) == 0 {
		awaited = c.jobs.all()
	}
	for _, j := range awaited {
		if err := c.jobs.await(c.ctx, j); err != nil {
			return err
		}
		c.announce(j)
	}
	if len(c.args) == 0 {
		return nil
	}
	return awaited[len(awaited)-1].state.status()
}
