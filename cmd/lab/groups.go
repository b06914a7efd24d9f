//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/sched"
)

// A team is a group of spinners.
type team struct {
	spinners int
	weight   abi.GroupWeight
	quota    time.Duration // in each default period
}

func (l *lab) groups() error {
	if !l.onLagom() {
		return lacking("Lagom's groups; it leaves Linux's cgroups alone")
	}
	got, err := l.compete(team{spinners: 20, weight: 100}, team{spinners: 1, weight: 100})
	if err != nil {
		return err
	}
	l.expect("20 threads against a group of 1", near(50, 2), percent(got.ofFirst(20)))

	if got, err = l.compete(team{spinners: 1, weight: 100}, team{spinners: 1, weight: 300}); err != nil {
		return err
	}
	l.expect("weight 100 against 300", near(25, 2), percent(got.ofFirst(1)))

	if got, err = l.compete(team{spinners: 1, weight: 100, quota: 20 * time.Millisecond}); err != nil {
		return err
	}
	l.expect("quota of 20 ms in 100, alone", near(20, 1), percent(got[0]))
	return nil
}

// compete returns the shares of all the teams' spinners, in order.
func (l *lab) compete(teams ...team) (got shares, err error) {
	s := l.newStage()
	var all []sched.ThreadID
	for i, t := range teams {
		path, _ := abi.GroupPathOf(fmt.Sprintf("lab-%d-%d", os.Getpid(), i))
		settings := abi.GroupSettings{Weight: t.weight, Quota: t.quota, Period: abi.DefaultQuotaPeriod}
		if err := abi.Call(&abi.Group{Action: abi.CreateGroup, Path: path, Settings: settings}); err != nil {
			s.check(fmt.Errorf("creating group %s: %w", path.Bytes(), err))
			break
		}
		defer func() { err = errors.Join(err, removeGroup(path)) }()
		for _, id := range s.spinners(t.spinners) {
			if id != 0 {
				s.check(os.NewSyscallError("joining a group", abi.Call(&abi.Move{Task: abi.TaskID(id), Path: path})))
			}
			all = append(all, id)
		}
	}
	return s.playFor(15*abi.DefaultQuotaPeriod, all)
}

// removeGroup waits for the group's threads, which outlive their parts by a moment.
func removeGroup(path abi.GroupPath) error {
	for giveUp := now() + lifetime; ; time.Sleep(time.Millisecond) {
		switch err := abi.Call(&abi.Group{Action: abi.RemoveGroup, Path: path}); {
		case err == nil:
			return nil
		case err != unix.EBUSY || now() > giveUp:
			return fmt.Errorf("removing group %s: %w", path.Bytes(), err)
		}
	}
}
