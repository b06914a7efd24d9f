//go:build boot

package qemu_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
)

// commandIn prepares a command in a directory, with more environment variables.
func commandIn(t *testing.T, dir string, env []string, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	return cmd
}

// userModule is a module of its own, with tests that pass only on Lagom.
const userModule = "testdata/module"

// lagomTest runs "lagom test" in userModule.
func lagomTest(t *testing.T, args ...string) outcome {
	t.Helper()
	flags := []string{"test", "-accel", "tcg", "-vet=off", "-timeout", bootTimeout.String()}
	return finish(t, commandIn(t, userModule, nil, lagomPath, slices.Concat(flags, args)...))
}

func TestBootLagomTestPassesWithThePackagesFiles(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := lagomTest(t, "-arch", string(arch), "-env", "GREETING=hej då", "./...", "-v", "-bench=.", "-benchtime=3x").succeeds()
		wantMatch(t, o.stdout, `^--- PASS: TestFiles `, `^--- PASS: TestTimeZones `, `: hej då from `+string(arch)+`$`,
			`^BenchmarkNothing-2\s+3\s`, `^ok  \texample.com/module/guest\t[\d.]+s$`)
	})
}

func TestBootLagomTestFailsAsGoTestDoes(t *testing.T) {
	o := lagomTest(t, "./guest", "-tags", "failing", "-json", "-run", "Fails|Files").exits(1)
	type event struct{ Action, Test string }
	events := rows[event](t, o.stdout, "Action")
	for _, want := range []event{{"pass", "TestFiles"}, {"fail", "TestFails"}, {"fail", ""}} {
		if !slices.Contains(events, want) {
			t.Errorf("no event is %+v", want)
		}
	}
	if len(events) != strings.Count(o.stdout, "\n") || o.stderr != "" || slices.Contains(events, event{"run", "TestTimeZones"}) {
		t.Error("want only JSON, and only of the tests that -run names")
	}
}

// The second run would be cached if the go command believed that it knew the test's inputs.
func TestBootGoTestExecRunsEveryTime(t *testing.T) {
	for range 2 {
		cmd := commandIn(t, userModule, image.Target(image.ARM64), "go", "test", "-vet=off",
			"-exec", lagomPath+" run -accel tcg -timeout "+bootTimeout.String(), "./guest")
		wantMatch(t, finish(t, cmd).succeeds().stdout, `\Aok  \texample.com/module/guest\t[\d.]+s\n\z`)
	}
}

// With -trimpath a program cannot find the zones that come with Go.
func TestBootProgramGetsItsLinkerFlagsAndTimeZones(t *testing.T) {
	t.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -trimpath")
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := boot(t, arch, "-ldflags", "-X 'main.version=1.2 beta'", "-env", "TZ=Europe/Stockholm", "./testdata/stamped").succeeds()
		wantMatch(t, o.stdout, `\A1.2 beta 14:00 CEST 21:00 JST\n\z`)
	})
}

// Other work on the host can only add time, so the best of a few runs is the measure.
func TestBootHelloIsQuick(t *testing.T) {
	const limit = 1500 * time.Millisecond
	eachArch(t, func(t *testing.T, arch image.Arch) {
		var times []time.Duration
		for range 4 {
			o := boot(t, arch, "../examples/hello").succeeds()
			wantMatch(t, o.stdout, `\AHello`)
			times = append(times, o.elapsed.Round(time.Millisecond))
		}
		if t.Log(times); slices.Min(times) >= limit {
			t.Errorf("want a run in under %v", limit)
		}
	})
}

// newRepository commits a copy of the working tree to a new git repository.
func newRepository(t *testing.T) (dir string) {
	dir = t.TempDir()
	entries, err := os.ReadDir("..")
	check(t, err)
	for _, entry := range entries {
		from, to := filepath.Join("..", entry.Name()), filepath.Join(dir, entry.Name())
		if entry.Type().IsRegular() {
			data, err := os.ReadFile(from)
			check(t, err)
			check(t, os.WriteFile(to, data, 0o666))
		} else if entry.Type() == fs.ModeDir && !slices.Contains([]string{".git", "build", "dist"}, entry.Name()) {
			check(t, os.CopyFS(to, os.DirFS(from)))
		}
	}
	alone := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	const commit = "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm test"
	finish(t, commandIn(t, dir, alone, "sh", "-c", commit)).succeeds()
	return dir
}

// worksOffline checks that an installed lagom can build the kernel, the shell
// and a user's program, away from any checkout and with an empty cache of its own.
func worksOffline(t *testing.T, lagom string, env ...string) {
	goEnv := strings.Split(finish(t, exec.Command("go", "env", "GOCACHE", "GOMODCACHE")).succeeds().stdout, "\n")
	home := t.TempDir()
	env = append([]string{"GOCACHE=" + goEnv[0], "GOMODCACHE=" + goEnv[1], "HOME=" + home, "XDG_CACHE_HOME=" + home, "GOPROXY=off", "LAGOM_SOURCE="}, env...)
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(`package main; func main() { println("installed") }`), 0o666))
	run := func(args ...string) outcome {
		flags := []string{"run", "-accel", "tcg", "-timeout", bootTimeout.String(), "-append", "selftest=off"}
		return finish(t, commandIn(t, dir, env, lagom, slices.Concat(flags, args)...)).succeeds()
	}
	wantMatch(t, run("main.go").stderr, `^installed$`)
	wantMatch(t, run("-c", "help").stdout, `poweroff`)
}

func TestLongAfterGoInstall(t *testing.T) {
	origin, clone, bin := newRepository(t), t.TempDir(), t.TempDir()
	finish(t, exec.Command("git", "clone", "-q", "file://"+origin, clone)).succeeds()
	revision := finish(t, exec.Command("git", "-C", clone, "rev-parse", "HEAD")).succeeds().stdout[:12]
	finish(t, commandIn(t, clone, []string{"GOBIN=" + bin, "CGO_ENABLED=0"}, "go", "install", "-trimpath", "-buildvcs=true", "./cmd/lagom")).succeeds()
	check(t, os.RemoveAll(origin))
	check(t, os.RemoveAll(clone))

	lagom := filepath.Join(bin, "lagom")
	wantMatch(t, finish(t, exec.Command(lagom, "version")).succeeds().stdout, `^lagom v\S+-`+revision+` go1\S+ \S+ source \w+$`)
	worksOffline(t, lagom)
}

func TestBootFromTheReleaseArchive(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b,c")
	archive := finish(t, exec.Command("../scripts/dist", dir)).succeeds().stdout
	finish(t, exec.Command("tar", "-C", dir, "-xzf", strings.TrimSpace(archive))).succeeds()
	link := filepath.Join(t.TempDir(), "lagom")
	check(t, os.Symlink(filepath.Join(dir, "lagom-"+runtime.GOOS+"-"+runtime.GOARCH, "lagom"), link))

	noModules := "GOMODCACHE=" + t.TempDir()
	defer func() { finish(t, commandIn(t, dir, []string{noModules}, "go", "clean", "-modcache")).succeeds() }() // it is read-only
	worksOffline(t, link, noModules)
}
