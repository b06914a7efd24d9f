// Package jobctl has the commands of job control: jobs, fg, bg, wait and kill.
package jobctl

import (
	"fmt"
	"math"
	"slices"

	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/job"
	"github.com/lagom-os/lagom/shell/internal/sys"
	"github.com/lagom-os/lagom/shell/internal/table"
)

// Jobs returns the command jobs.
func Jobs() *interp.Command {
	return &interp.Command{
		Name: "jobs", Flags: []interp.Flag{interp.JSONFlag},
		Summary: "list the programs that the shell started",
		Detail: `List the programs that the shell started. One that has ended is listed once,
unless the shell has told of it already.`,
		Run: jobs,
	}
}

func jobs(c *interp.Call) error {
	all := c.Jobs.All()
	for _, j := range all {
		c.Jobs.MarkReported(j)
	}
	return interp.NewTable(c, []table.Column[*job.Job]{
		{Key: "job", Heading: "JOB", Left: true, Cell: func(j *job.Job) table.Cell { return table.Int(j.Number).As(j.Name()) }},
		{Key: "pid", Heading: "PID", Cell: func(j *job.Job) table.Cell { return table.Int(j.PID) }},
		{Key: "state", Heading: "STATE", Left: true, Cell: func(j *job.Job) table.Cell { return table.String(sys.PhaseNames[j.State.Phase]).As(j.State.String()) }},
		{Key: "status", Cell: func(j *job.Job) table.Cell { return table.Int(j.State.Status()) }},
		{Key: "signal", Cell: func(j *job.Job) table.Cell { return table.Int(j.State.Signal) }},
		{Key: "command", Heading: "COMMAND", Left: true, Cell: func(j *job.Job) table.Cell { return table.String(j.Command) }},
	}).Print(all...)
}

const whichJob = `JOB is %N, N or a pid. The default, %%, is the job that stopped last or, if
none is stopped, the one that started last.`

// Fg returns the command fg.
func Fg() *interp.Command {
	return &interp.Command{
		Name: "fg", Args: "[JOB]", Max: 1, Place: interp.InShell,
		Summary: "continue a job in the foreground",
		Detail:  "Continue a job in the foreground, where it has the console, and wait for it.\n" + whichJob,
		Choices: interp.JobChoices,
		Run: func(c *interp.Call) error {
			return c.Foreground(c.Context, func() (*job.Job, error) {
				return resume(c, func(j *job.Job) { fmt.Fprintln(c.Stdout, j.Command) })
			})
		},
	}
}

// Bg returns the command bg.
func Bg() *interp.Command {
	return &interp.Command{
		Name: "bg", Args: "[JOB]", Max: 1, Place: interp.InShell,
		Summary: "continue a stopped job in the background",
		Detail:  "Continue a stopped job in the background. If it reads, it waits for fg.\n" + whichJob,
		Choices: interp.JobChoices,
		Run: func(c *interp.Call) error {
			j, err := resume(c, func(j *job.Job) { fmt.Fprintln(c.Stderr, j) })
			if err == nil {
				c.LastStarted = j.PID
			}
			return err
		},
	}
}

// resume continues the job that the call's argument names. At a prompt it
// first calls tell, so that what tell prints comes before the job's own output.
func resume(c *interp.Call, tell func(*job.Job)) (*job.Job, error) {
	word := c.Arg(job.Current)
	j, err := c.Jobs.FindLive(word)
	if err != nil {
		j, _ = c.Jobs.FindLive("%" + word)
		if j == nil {
			return nil, err
		}
	}
	if err := j.CheckOwn(); err != nil {
		return nil, err
	}
	j.State = sys.WaitStatus{Phase: sys.Running}
	c.Jobs.MarkReported(j) // so that the next stop is reported, however soon it comes
	if c.Interactive {
		tell(j)
	}
	return j, c.Jobs.Signal(j, sys.SigCont)
}

// Wait returns the command wait.
func Wait() *interp.Command {
	return &interp.Command{
		Name: "wait", Args: "[JOB...]", Max: math.MaxInt, Place: interp.InShell,
		Summary: "wait for jobs to end",
		Detail: `Wait for jobs to end or stop, and take the status of the last. JOB is %N or a
pid, such as $!. With none, wait for every job, and succeed.`,
		Choices: interp.JobChoices,
		Run:     wait,
	}
}

func wait(c *interp.Call) error {
	var awaited []*job.Job
	for _, word := range c.Args {
		j, err := c.Jobs.Find(word)
		if err != nil {
			return err
		}
		awaited = append(awaited, j)
	}
	if len(c.Args) == 0 {
		awaited = slices.DeleteFunc(c.Jobs.All(), func(j *job.Job) bool { return j.Inherited })
	}
	for _, j := range awaited {
		if err := c.Jobs.Await(c.Context, j); err != nil {
			return err
		}
		c.Announce(j)
	}
	if len(c.Args) == 0 {
		return nil
	}
	return awaited[len(awaited)-1].State.Status()
}
