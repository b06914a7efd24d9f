//go:build linux

package vfs

import (
	"fmt"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/vm"
)

// A fakeFile has whatever events it is given.
type fakeFile struct {
	eventFile
	events kernel.Events
}

func (f *fakeFile) Poll() kernel.Events { return f.events }

var event unix.EpollEvent // a KernelBuffer must not be on a stack

func TestReadyListReportsLevelsAndEdges(t *testing.T) {
	const level, edge = unix.EPOLLIN, unix.EPOLLIN | unix.EPOLLET
	// A step sets the events of file a or b, and notifies. A "?" collects.
	type step struct {
		file   byte
		events kernel.Events
	}
	wait := step{file: '?'}
	for name, test := range map[string]struct {
		a, b  uint32
		steps []step
		want  string
	}{
		"a level stays":                  {level, level, []step{{'a', Readable}, wait, wait}, "[a:1] [a:1]"},
		"until it has gone":              {level, level, []step{{'a', Readable}, wait, {'a', 0}, wait}, "[a:1] []"},
		"an edge is reported once":       {edge, edge, []step{{'a', Readable}, wait, wait}, "[a:1] []"},
		"and again after a notification": {edge, edge, []step{{'a', Readable}, wait, {'a', Readable}, wait}, "[a:1] [a:1]"},
		"two notifications are one":      {edge, edge, []step{{'a', Readable}, {'a', Readable}, wait, wait}, "[a:1] []"},
		"an edge that has passed":        {edge, edge, []step{{'a', Readable}, {'a', 0}, wait}, "[]"},
		"what is not wanted":             {level, level, []step{{'a', Writable}, {'b', Writable | Readable}, wait}, "[b:1]"},
		"a hang-up is always wanted":     {0, 0, []step{{'a', HungUp | Readable}, {'b', Failed}, wait}, "[a:10 b:8]"},
		"the oldest comes first":         {level, edge, []step{{'b', Readable}, {'a', Readable}, wait, {'b', Readable}, wait}, "[b:1 a:1] [a:1 b:1]"},
	} {
		t.Run(name, func(t *testing.T) {
			var ready readyList
			var files [2]fakeFile
			var watches [2]watch
			for i, events := range []uint32{test.a, test.b} {
				files[i].ops = &files[i]
				watches[i] = watch{target: &files[i].File, event: unix.EpollEvent{Events: events, Fd: int32('a' + i)}}
			}
			var got []string
			for _, s := range test.steps {
				if s != wait {
					files[s.file-'a'].events = s.events
					ready.add(&watches[s.file-'a'])
					continue
				}
				var found []string
				for range ready.Len() {
					b := vm.KernelBuffer(vm.BytesOf(&event))
					if ready.pollFirst(&b); b.Len == 0 {
						found = append(found, fmt.Sprintf("%c:%x", event.Fd, event.Events))
					}
				}
				got = append(got, fmt.Sprint(found))
			}
			if got := strings.Join(got, " "); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

// Go makes a watch for each socket.
func TestWatchIsSmall(t *testing.T) {
	size := unsafe.Sizeof(watch{})
	t.Logf("a watch takes %d bytes", size)
	if size >= 256 {
		t.Error("want under 256")
	}
}
