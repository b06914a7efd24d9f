//go:build linux

package linux

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vm"
)

// logOnce names a lack of the machine's, the first time that a program meets it.
type logOnce struct{ done atomic.Bool }

func (o *logOnce) log(t *proc.Thread, lack string) {
	if !o.done.Swap(true) {
		kernel.Logf("%s: %s", t.Name().Bytes(), lack)
	}
}

var noEntropy, noNetwork logOnce

// getrandom(buffer, length, flags) reads random bytes, or is EIO if neither the
// CPU nor the loader gave any entropy.
func getrandom(t *proc.Thread, a *args) (n uintptr, err unix.Errno) {
	if a.int(2)&^(unix.GRND_NONBLOCK|unix.GRND_RANDOM|unix.GRND_INSECURE) != 0 {
		return 0, unix.EINVAL
	}
	b := vm.Buffer{Address: a[0], Len: a[1]}
	for b.Len > 0 && err == 0 && (n == 0 || !t.SignalPending()) {
		var chunk [256]byte
		p := b.Fit(chunk[:])
		if !kernel.Random(p) {
			noEntropy.log(t, "it asked for random bytes, and this machine has no source of entropy")
			return 0, unix.EIO
		}
		err = b.Put(p)
		n = a[1] - b.Len
	}
	return partialResult(n, err)
}

// uname(names) names the system, as "Lagom".
func uname(t *proc.Thread, a *args) (uintptr, unix.Errno) {
	var names unix.Utsname
	copy(names.Sysname[:], "Lagom")
	copy(names.Nodename[:], "lagom")
	copy(names.Release[:], "0.0.0")
	copy(names.Machine[:], machineName)
	return 0, vm.Store(a[0], &names)
}

// socket(...) fails with EAFNOSUPPORT, and says once in the log that there is no
// network.
func socket(t *proc.Thread, _ *args) (uintptr, unix.Errno) {
	noNetwork.log(t, "it asked for a socket, and Lagom has no network")
	return 0, unix.EAFNOSUPPORT
}
