package console

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
)

// The host reads its clock at some moment between the question and the answer. So, as in NTP,
// the middle is the best guess, it is wrong by at most half of the round trip, and of several
// trips the shortest is believed. The first is nearly always short enough.
const (
	shortTrip = 8 * time.Millisecond
	maxTrips  = 16
	// dateTime bounds them all together, in case the host has stopped reading.
	dateTime = time.Second
)

// A dateAnswer is the host's last FrameDate. It is guarded by the console's lock.
type dateAnswer struct {
	date    time.Duration // since 1970; 0 while a question is open
	arrived abi.Time
}

// HostDate asks a host that has offered its date, and returns when the uptime was 0, since 1970.
func HostDate() (boot time.Duration, ok bool) {
	deadline, shortest := kernel.Now().Add(dateTime), dateTime
	for trips := 0; console.framed && trips < maxTrips && shortest > shortTrip; trips++ {
		asked, answer := askDate(deadline)
		if answer.date == 0 {
			break
		}
		if trip := answer.arrived.Since(asked); trip < shortest {
			shortest, boot, ok = trip, answer.date-time.Duration(asked.Add(trip/2)), true
		}
	}
	return boot, ok
}

func askDate(deadline abi.Time) (asked abi.Time, answer dateAnswer) {
	console.lock.Lock()
	console.input.answer, asked = dateAnswer{}, kernel.Now()
	queueFrame(abi.FrameAskDate)
	transmit()
	console.lock.Unlock()
	console.sent.Await(kernel.AnyEvent, &flushWait, deadline, func() bool {
		console.lock.Lock()
		defer console.lock.Unlock()
		answer = console.input.answer
		return answer.date != 0
	})
	return asked, answer
}
