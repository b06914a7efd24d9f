//go:build boot

package qemu_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
)

// A clerk is testdata/clerk in a machine: it does one thing to a file at a time.
type clerk struct {
	*signalled
	stdin io.WriteCloser
}

func buildClerk(t *testing.T, arch image.Arch, dir string) (program string) {
	program = filepath.Join(dir, "clerk")
	finish(t, commandIn(t, ".", image.Target(arch), "go", "build", "-o", program, "./testdata/clerk")).succeeds()
	return program
}

// clerkIn prepares a clerk that starts in dir.
func clerkIn(t *testing.T, arch image.Arch, dir string, flags ...string) *exec.Cmd {
	cmd := lagomRun(t, arch, append(flags, buildClerk(t, arch, t.TempDir()))...)
	cmd.Dir = dir
	return cmd
}

func startClerk(t *testing.T, cmd *exec.Cmd) clerk {
	stdin, err := cmd.StdinPipe()
	check(t, err)
	return clerk{startSignalled(t, cmd), stdin}
}

// sharedClerk starts a clerk in a new folder, which is shared.
func sharedClerk(t *testing.T, arch image.Arch, flags ...string) (clerk, folder) {
	dir := t.TempDir()
	return startClerk(t, clerkIn(t, arch, dir, append(flags, "-share", dir)...)), folder{t, dir}
}

func action(name string, args ...string) string {
	for _, arg := range args {
		name += " " + strconv.Quote(arg)
	}
	return name
}

// gets has c act, and ends the test unless the answer is the wanted one.
func (c clerk) gets(want, name string, args ...string) {
	c.t.Helper()
	fmt.Fprintln(c.stdin, action(name, args...))
	c.wantLine(want)
}

func (c clerk) does(name string, args ...string) {
	c.t.Helper()
	c.gets("ok", name, args...)
}

// maps has c open a file, give it a size and map it.
func (c clerk) maps(path string, size int) {
	c.t.Helper()
	c.does("open", path)
	c.does("truncate", fmt.Sprint(size))
	c.does("map", fmt.Sprint(size))
}

// ends has c exit, and checks all that was on stderr against a pattern.
func (c clerk) ends(stderr string) {
	c.t.Helper()
	c.stdin.Close()
	c.wantEnd(0, `\A`+stderr+`\z`)
}

// A folder is the host's side of a test.
type folder struct {
	t   *testing.T
	dir string
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) write(name, text string) {
	f.t.Helper()
	check(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
	check(f.t, os.WriteFile(f.path(name), []byte(text), 0o666))
}

func (f folder) holds(name, want string) {
	f.t.Helper()
	if got, err := os.ReadFile(f.path(name)); string(got) != want || err != nil {
		f.t.Errorf("on the host, %q holds %.40q, want %.40q: %v", name, got, want, err)
	}
}

func (f folder) lacks(name string) {
	f.t.Helper()
	if _, err := os.Lstat(f.path(name)); err == nil {
		f.t.Errorf("the host has %q", name)
	}
}

// refusedWrite is all that stderr has, however often a program is refused.
const refusedWrite = `lagom: clerk \(pid 1\) was refused a write: .*-share.*\n`

func TestBootShareHasWhatWasWritten(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		c, host := sharedClerk(t, arch)
		c.does("open", "log")
		c.does("put", "written")
		host.holds("log", "written")

		for _, step := range []string{"close", "fsync", "msync", "sync", "unmap"} {
			c.maps(step, len(step))
			c.does("store", step)
			c.does(step)
			host.holds(step, step)
		}
		c.maps("again", 3)
		c.does("store", "one")
		c.does("close")
		c.does("store", "two") // in a page that has been stored once, and with no file open
		c.does("msync")
		host.holds("again", "two")

		for end, status := range map[string]string{"exit": "exit status 0", "panic": "exit status 2", "kill": "signal: killed"} {
			c.gets(status, "child", strings.Join([]string{action("open", end), action("put", "...."), action("map", "4"), "close", action("store", "last"), end}, ";"))
			host.holds(end, "last")
		}

		large := make([]byte, 1<<20+1) // many messages, and a last one that is short
		rand.NewChaCha8([32]byte{}).Read(large)
		host.write("large", string(large))
		c.does("copy", "large", "copied")
		host.holds("copied", string(large))
		c.ends("")
	})
}

func TestBootShareHasMappingsHoweverTheMachineEnds(t *testing.T) {
	tell := func(line string) func(clerk) { return func(c clerk) { fmt.Fprintln(c.stdin, line) } }
	closeStdout := func(c clerk) {
		check(c.t, c.pipe.Close())
		fmt.Fprintln(c.stdin, "size")
	}
	signal := func(signals ...syscall.Signal) func(clerk) {
		return func(c clerk) {
			for _, s := range signals {
				check(c.t, c.Process.Signal(s))
				time.Sleep(200 * time.Millisecond) // or two would arrive as one
			}
		}
	}
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		for _, test := range []struct {
			name, flags string
			end         func(clerk)
			status      int
		}{
			{"exit", "", tell("exit"), 0},
			{"SIGKILL", "", tell("kill"), 137},
			{"the end of the grace period", "-grace 100ms", signal(syscall.SIGTERM), 143},
			{"two Ctrl-C", "", signal(syscall.SIGINT, syscall.SIGINT), 130},
			{"a closed stdout", "", closeStdout, 141},
			{"a time-out", "-timeout 6s", signal(), 124},
		} {
			t.Run(test.name, func(t *testing.T) {
				c, host := sharedClerk(t, arch, strings.Fields(test.flags)...)
				c.maps("f", 4)
				c.does("store", "last")
				host.holds("f", "\x00\x00\x00\x00") // or the end would have nothing to do
				test.end(c)
				c.wantEnd(test.status)
				host.holds("f", "last")
			})
		}
	})
}

func TestBootShareMapsAFileLargerThanTheMachine(t *testing.T) {
	const size, page = 56 << 20, 4096
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		c, host := sharedClerk(t, arch, "-mem", "48M", "-timeout", "3m")
		c.maps("f", size)
		c.does("cover")
		c.ends("")
		want := make([]byte, size)
		for at := 0; at < size; at += page {
			copy(want[at:], strconv.Itoa(at))
		}
		if got, err := os.ReadFile(host.path("f")); !bytes.Equal(got, want) {
			t.Errorf("the host's %d bytes are not those that were stored: %v", len(got), err)
		}
	})
}

func TestBootShareShowsTheHostsChanges(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		c, host := sharedClerk(t, arch)
		c.gets("ENOENT", "read", "d/f")
		host.write("d/f", "first")
		c.gets("first", "read", "d/f")
		host.write("d/f", "2nd")
		c.gets("2nd", "read", "d/f")

		c.does("open", "d/f")
		c.does("map", "4096")
		c.gets("2nd", "load")
		host.write("d/f", "the third")
		c.gets("the third", "read", "d/f")
		c.gets("the third", "load") // an open has come between

		host.write("d/new", "replaced")
		check(t, os.Rename(host.path("d/new"), host.path("d/f")))
		c.gets("replaced", "read", "d/f")
		c.gets("the third", "get")
		c.gets("ESTALE", "truncate", "1") // QEMU would truncate whatever has the name now
		host.holds("d/f", "replaced")

		c.does("append", "log")
		c.does("put", "a")
		host.write("log", "a, the host's, ")
		c.does("put", "b")
		host.holds("log", "a, the host's, b")

		// What is removed stays open.
		c.does("open", "gone")
		c.does("put", "kept")
		check(t, os.Remove(host.path("gone")))
		c.gets("ENOENT", "read", "gone")
		c.does("put", " on")
		c.gets("kept on", "get")
		c.gets("7", "size")
		host.lacks("gone")

		c.maps("shrunk", 4096)
		host.write("shrunk", "")
		c.does("read", "shrunk")
		c.gets("fault", "load")

		c.does("cd", "d")
		check(t, os.RemoveAll(host.path("d")))
		c.gets("ENOENT", "write", "f", "")
		check(t, os.RemoveAll(host.dir))
		c.gets("ENOENT", "write", host.path("f"), "")
		c.ends("")
	})
}

func TestBootShareReplacesFilesAtomically(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		c, _ := sharedClerk(t, arch)
		c.does("race", ".")
		c.ends("")
	})
}

func TestBootShareChangesAFileThatTheHostKeepsReplacing(t *testing.T) {
	const renames = 60 // fewer than a call has walks, so that none can lose every time
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		c, host := sharedClerk(t, arch)
		host.write("current", "text")
		for _, call := range []string{"chmod", "truncate", "touch", "link"} {
			fmt.Fprintln(c.stdin, action("pester", call, "current"))
			for deadline := time.Now().Add(bootTimeout); syscall.Access(host.path("busy"), 0) != nil; time.Sleep(time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("the clerk has not begun to %s", call)
				}
			}
			for range renames {
				host.write("new", "text")
				check(t, os.Rename(host.path("new"), host.path("current")))
				time.Sleep(5 * time.Millisecond)
			}
			check(t, os.Remove(host.path("busy")))
			c.wantLine("ok")
		}
		c.ends("")
	})
}

func TestBootShareHoldsProgramsThatRun(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		host := folder{t, t.TempDir()}
		buildClerk(t, arch, host.dir)
		host.write("f", "the host's")
		o := script(t, arch, fmt.Sprintf("%s '%s'", host.path("clerk"), action("read", host.path("f"))), "-cpus", "1", "-share", host.dir+":ro")
		wantMatch(t, o.succeeds().stdout, `\Athe host's\n\z`)
	})
}

func TestBootShareLeadsNowhereElse(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		host := folder{t, t.TempDir()}
		host.write("outside/secret", "the host's")
		host.write("in/d/secret", "shared")
		check(t, os.Symlink("../outside", host.path("in/relative")))
		check(t, os.Symlink(host.path("outside"), host.path("in/absolute")))
		check(t, os.Symlink("../outside/secret", host.path("in/file")))
		c := startClerk(t, clerkIn(t, arch, host.path("in"), "-share", "."))
		c.does("symlink", "../outside", "own")

		c.gets("in/", "list", "..")
		for _, path := range []string{"../outside/secret", "d/../../outside/secret", "relative/secret", "absolute/secret", "own/secret", "file"} {
			c.gets("ENOENT", "read", path)
			c.gets("ENOENT", "write", path, "the guest's")
			c.gets("ENOENT", "chmod", path)
		}
		c.gets("EROFS", "write", "../new", "")
		c.gets("EXDEV", "rename", "d", "../d")

		// The host puts a link in the place of a directory that the guest is in.
		c.does("cd", "d")
		check(t, os.RemoveAll(host.path("in/d")))
		check(t, os.Symlink("../outside", host.path("in/d")))
		c.gets("ENOTDIR", "read", "secret")
		c.gets("ENOTDIR", "write", "new", "")

		c.ends(refusedWrite)
		host.holds("outside/secret", "the host's")
		host.lacks("outside/new")
		host.lacks("new")
	})
}

func TestBootShareTakesAnyName(t *testing.T) {
	names := []string{" a b ", "a,b=c,,", strings.Repeat("n", 255), "räksmörgås", "\xff\xfe"}
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		host := folder{t, filepath.Join(t.TempDir(), "a b,readonly=on,é\xff")}
		for _, name := range names {
			host.write("host/"+name, name)
		}
		c := startClerk(t, clerkIn(t, arch, host.dir, "-share", host.dir))
		c.gets(strings.Join(names, "/")+"/", "list", "host")
		for _, name := range names {
			c.does("mkdir", name)
			c.does("copy", host.path("host/"+name), name+"/"+name)
			host.holds(name+"/"+name, name)
		}
		c.gets("ENAMETOOLONG", "write", strings.Repeat("n", 256), "")
		c.ends("")
	})
}

func TestBootSharesNestAndMayBeReadOnly(t *testing.T) {
	boards := map[string][]string{"amd64": nil, "arm64": nil, "amd64-microvm": {"-qemu", "-M microvm"}}
	for board, flags := range boards {
		t.Run(board, func(t *testing.T) {
			arch, _, _ := strings.Cut(board, "-")
			host := folder{t, t.TempDir()}
			host.write("disk/f", "the host's")
			host.write("disk/out/f", "")
			check(t, os.Symlink("disk", host.path("link")))
			c := startClerk(t, clerkIn(t, image.Arch(arch), host.path("link"), append(flags, "-share", "out", "-share", ".:ro")...))
			c.gets("the host's", "read", host.path("link/f"))
			for _, change := range []string{"write", "open", "remove", "chmod"} {
				c.gets("EROFS", change, "f")
			}
			c.gets("EROFS", "mkdir", "new")
			c.does("write", host.path("link/out/f"), "the guest's")
			c.ends(refusedWrite)
			host.holds("disk/f", "the host's")
			host.holds("disk/out/f", "the guest's")
		})
	}
}

// The guest's /tmp and home are in memory, so a write to the host's own would seem to work.
func TestBootNoWriteVanishesInTheWorkingDirectory(t *testing.T) {
	belowTmp, err := os.MkdirTemp("/tmp", "lagom-test-")
	check(t, err)
	defer os.RemoveAll(belowTmp)
	home, err := os.UserHomeDir()
	check(t, err)
	eachArch(t, func(t *testing.T, arch image.Arch) {
		for _, dir := range []string{belowTmp, "/tmp", home} {
			c := startClerk(t, clerkIn(t, arch, dir))
			name := filepath.Base(belowTmp) + ".out"
			c.gets("EROFS", "write", name, "lost")
			c.gets("EROFS", "mkdir", filepath.Join(dir, name))
			c.does("temporary")
			c.ends(refusedWrite)
			folder{t, dir}.lacks(name)
		}
	})
}

// unshared has a command run in namespaces of its own, after a line of shell.
func unshared(t *testing.T, cmd *exec.Cmd, flags, setUp string) *exec.Cmd {
	probe := commandIn(t, cmd.Dir, nil, "unshare", flags, "sh", "-c", setUp)
	if said, err := probe.CombinedOutput(); err != nil {
		t.Skipf("this host does not allow %q: %v: %s", probe.Args, err, said)
	}
	return commandIn(t, cmd.Dir, nil, "unshare", slices.Concat([]string{flags, "sh", "-c", setUp + ` && exec "$@"`, "sh"}, cmd.Args)...)
}

func TestBootShareOnAFullDisk(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		host := folder{t, t.TempDir()}
		check(t, os.Mkdir(host.path("disk"), 0o777))
		c := startClerk(t, unshared(t, clerkIn(t, arch, host.dir, "-share", "disk"), "-Urm", "mount -t tmpfs -o size=256k tmpfs disk"))
		c.gets("ENOSPC", "fill", "disk/filler", "1000000")
		c.gets("ENOSPC", "write", "disk/f", "more")
		c.maps("disk/sparse", 4)
		c.does("store", "kept")
		c.gets("ENOSPC", "msync")
		c.gets("ENOSPC", "fsync")

		c.does("remove", "disk/filler")
		c.does("msync")
		c.does("unmap")
		c.gets("kept", "read", "disk/sparse")

		// With no call left to fail, lagom has to say it.
		c.gets("ENOSPC", "fill", "disk/filler", "1000000")
		c.maps("disk/late", 4)
		c.does("store", "lost")
		c.stdin.Close()
		c.wantEnd(1, `^lagom: what was written to a mapping of late is not on the host: its disk is full$`)
	})
}

// In a user namespace that maps no user, even root has to obey permissions.
func TestBootShareObeysTheHostsPermissions(t *testing.T) {
	host := folder{t, t.TempDir()}
	check(t, os.Mkdir(host.path("locked"), 0o300))
	defer os.Chmod(host.path("locked"), 0o700)
	o := finish(t, unshared(t, clerkIn(t, image.AMD64, host.dir, "-share", "locked"), "-U", "true")).exits(1)
	wantMatch(t, o.stderr, `\Alagom: -share locked: the folder cannot be read: permission denied\n\z`)

	check(t, os.WriteFile(host.path("f"), []byte("fixed"), 0o400))
	c := startClerk(t, unshared(t, clerkIn(t, image.AMD64, host.dir, "-share", "."), "-U", "true"))
	c.gets("EACCES", "list", "locked")
	c.gets("EACCES", "write", "f", "")
	c.gets("fixed", "read", "f")
	c.ends("")
}

// QEMU's throttle stands in for a slow disk. It passes 128 KiB, and then makes the next write wait for 4 s.
func TestBootTaskSleepsWhileItWaitsForAShare(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		host := folder{t, t.TempDir()}
		commands := fmt.Sprintf("clerk '%s' & clerk '%s'; ps -L -json 500; wait",
			action("fill", host.path("f"), "262144"), action("await", host.path("f"), "131072"))
		o := script(t, arch, commands, "-share", host.dir, "-add", "./testdata/clerk", "-qemu", "-set fsdev.share0.throttling.bps-write=32768").succeeds()
		type row struct {
			Name, State string
			WaitsIn     string  `json:"waits_in"`
			CPU         float64 `json:"cpu_percent"`
		}
		if !slices.Contains(rows[row](t, o.stdout, "waits_in"), row{"clerk", "D", "share", 0}) {
			t.Error("no thread of clerk is in state D, waits in share, and uses no CPU")
		}
		host.holds("f", string(make([]byte, 262144)))
	})
}
