//go:build linux

package linux

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vm"
)

// logOnce names a lack of the machine's, the first time that a program meets it.
type logOnce struct{ done atomic.Bool }

func (o *logOnce) log(t *thread, lack string) {
	if !o.done.Swap(true) {
		kernel.Logf("%s: %s", t.Name().Bytes(), lack)
	}
}

var noEntropy, noNetwork logOnce

// getrandom(buffer, length, flags) reads random bytes, or is EIO if neither the
// CPU nor the loader gave any entropy.
func (t *thread) getrandom(a *args) (n uintptr, err errno) {
	if a.int(2)&^(unix.GRND_NONBLOCK|unix.GRND_RANDOM|unix.GRND_INSECURE) != 0 {
		return 0, unix.EINVAL
	}
	b := vm.Buffer{Address: a[0], Len: a[1]}
	for b.Len > 0 && err == 0 && (n == 0 || !t.Interrupted()) {
		var chunk [256]byte
		p := b.Fit(chunk[:])
		if !kernel.Random(p) {
			noEntropy.log(t, "it asked for random bytes, and this machine has no source of entropy")
			return 0, unix.EIO
		}
		err = b.Put(p)
		n = a[1] - b.Len
	}
	if n > 0 {
		return n, 0
	}
	return 0, err
}

// uname(names) names the system, as "Lagom".
func (t *thread) uname(a *args) (uintptr, errno) {
	var names unix.Utsname
	copy(names.Sysname[:], "Lagom")
	copy(names.Nodename[:], "lagom")
	copy(names.Release[:], "0.0.0")
	copy(names.Machine[:], machineName)
	return 0, vm.Store(a[0], &names)
}

// socket(...) fails with EAFNOSUPPORT, and says once in the log that there is no
// network.
func (t *thread) socket(*args) (uintptr, errno) {
	noNetwork.log(t, "it asked for a socket, and Lagom has no network")
	return 0, unix.EAFNOSUPPORT
}
