//go:build linux

package linux

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// logOnce names a lack of the machine's, the first time that a program meets it.
type logOnce struct{ done atomic.Bool }

func (o *logOnce) log(t *proc.Thread, lack string) {
	if !o.done.Swap(true) {
		kernel.Logf("%s: %s", t.Name().Bytes(), lack)
	}
}

var noEntropy logOnce

// getrandom(buffer, length, flags) reads random bytes, or is EIO if neither the
// CPU nor the loader gave any entropy.
func getrandom(t *proc.Thread, a *args) (n uintptr, err unix.Errno) {
	if a.int(2)&^(unix.GRND_NONBLOCK|unix.GRND_RANDOM|unix.GRND_INSECURE) != 0 {
		return 0, unix.EINVAL
	}
	n, err = vfs.ReadRandom(a.buffer(0))
	if err == unix.EIO {
		noEntropy.log(t, "it asked for random bytes, and this machine has no source of entropy")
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

// sysinfo(info) reads the uptime, the memory and the number of tasks. The load averages are 0.
func sysinfo(_ *proc.Thread, a *args) (uintptr, unix.Errno) {
	total, free := mem.Usage()
	return 0, vm.Store(a[0], &unix.Sysinfo_t{
		Uptime: int64(arch.Uptime() / time.Second), Totalram: total, Freeram: free, Procs: uint16(kernel.TaskCount()), Unit: 1,
	})
}
