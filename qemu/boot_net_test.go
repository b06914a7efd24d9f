//go:build boot

package qemu_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lagom-os/lagom/image"
)

// No test here looks up a name, or calls anything but a server of its own.

const peerProgram = "./testdata/peer"

// freeAddress returns one on loopback whose port nothing has at present.
func freeAddress(t *testing.T) string {
	syscall.ForkLock.RLock() // a child of another test's would listen there until its exec, and then reset an early client
	defer syscall.ForkLock.RUnlock()
	l, err := net.Listen("tcp4", "127.0.0.1:0")
	check(t, err)
	defer l.Close()
	return l.Addr().String()
}

// seenFromTheMachine returns the address by which QEMU's user network knows one on the host's loopback.
func seenFromTheMachine(a net.Addr) string {
	return strings.Replace(a.String(), "127.0.0.1", "10.0.2.2", 1)
}

// callEarly starts lagom, and connects as soon as it listens, which is before the machine has booted.
func callEarly(t *testing.T, cmd *exec.Cmd, address string) (conn net.Conn, stderr *strings.Builder) {
	stderr = new(strings.Builder)
	cmd.Stderr = stderr
	check(t, cmd.Start())
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		conn, err := net.Dial("tcp4", address)
		if err == nil {
			t.Cleanup(func() { conn.Close() })
			return conn, stderr
		}
		if time.Since(start) > bootTimeout {
			cmd.Process.Kill()
			cmd.Wait()
			t.Fatalf("%v; stderr:\n%s", err, stderr)
		}
	}
}

func noise(size int64) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }

// wantNoise reads to the end, and says how that differs from noise of some size.
func wantNoise(from io.Reader, size int64) error {
	got, want := sha256.New(), sha256.New()
	io.Copy(want, noise(size))
	if n, err := io.Copy(got, from); err != nil || !bytes.Equal(got.Sum(nil), want.Sum(nil)) {
		return fmt.Errorf("the %d bytes that came are not the %d that were sent: %v", n, size, err)
	}
	return nil
}

// echoStream sends so many bytes to peer's echo, and checks what comes back.
func echoStream(address string, size int64) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	go func() {
		io.Copy(conn, noise(size)) // an error shows in the answer
		conn.(*net.TCPConn).CloseWrite()
	}()
	return wantNoise(conn, size)
}

func echoDatagram(t *testing.T, address string, data []byte) {
	t.Helper()
	conn, err := net.Dial("udp", address)
	check(t, err)
	defer conn.Close()
	conn.SetDeadline(time.Now().Add(10 * time.Second))
	_, err = conn.Write(data)
	check(t, err)
	answer := make([]byte, 1<<16)
	if n, err := conn.Read(answer); err != nil || !bytes.Equal(answer[:n], data) {
		t.Errorf("the answer to a datagram of %d bytes has %d, or differs: %v", len(data), n, err)
	}
}

func echoDatagrams(t *testing.T, address string) {
	t.Helper()
	for _, size := range []int64{1, 1472, 1473, 9000} { // the last two need fragments
		data, _ := io.ReadAll(noise(size))
		echoDatagram(t, address, data)
	}
}

// startEcho returns peer's echo, and the address at which its port is published for both protocols.
func startEcho(t *testing.T, arch image.Arch, flags ...string) (clerk, string) {
	address := freeAddress(t)
	return startClerk(t, lagomRun(t, arch, append(flags, "-publish", address+":7", "-publish", address+":7/udp", peerProgram, "echo")...)), address
}

func TestBootNetServiceAnswersAClientThatCameEarly(t *testing.T) {
	serves := func(t *testing.T, arch image.Arch, flags ...string) {
		address := freeAddress(t)
		cmd := lagomRun(t, arch, append(flags, "-publish", address+":8080", "../examples/service")...)
		conn, stderr := callEarly(t, cmd, address)
		client := http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}}
		var body []byte
		response, err := client.Get("http://" + address)
		if err == nil {
			body, err = io.ReadAll(response.Body)
		}
		cmd.Process.Signal(syscall.SIGTERM)
		if ended := cmd.Wait(); err != nil || ended != nil || string(body) != "Hello from Go on "+string(arch)+". CPUs: 2\n" {
			t.Errorf("got %q, %v, and lagom ended with %v; stderr:\n%s", body, err, ended, stderr)
		}
	}
	bothAtOnce(t, func(t *testing.T, arch image.Arch) { serves(t, arch) })
	t.Run("microvm", func(t *testing.T) { serves(t, image.AMD64, "-qemu", "-M microvm") })
}

func TestBootNetPublishedPortsCarryStreamsAndDatagrams(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		echo, address := startEcho(t, arch)
		check(t, echoStream(address, 2<<20))
		var burst errgroup.Group
		for range 50 {
			burst.Go(func() error { return echoStream(address, 100) })
		}
		check(t, burst.Wait())
		echoDatagrams(t, address)

		// To have been called gives a socket no way out.
		bystander, err := net.ListenPacket("udp4", "127.0.0.1:0")
		check(t, err)
		defer bystander.Close()
		echoDatagram(t, address, []byte("tell "+seenFromTheMachine(bystander.LocalAddr())))
		bystander.SetDeadline(time.Now().Add(100 * time.Millisecond))
		if _, _, err := bystander.ReadFrom(make([]byte, 1)); !os.IsTimeout(err) {
			t.Errorf("a port of the host's that never called got a datagram: %v", err)
		}
		echo.ends("")
	})
}

func TestBootNetPublishedPortsWorkBesideAWayOut(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		echo, address := startEcho(t, arch, "-net", "user")
		check(t, echoStream(address, 100))
		echoDatagrams(t, address)
		echo.ends("")
	})
}

// The program exits with every buffer on the way full: the kernel's, QEMU's and the host's.
func TestBootNetLastWordsArrive(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		address := freeAddress(t)
		cmd := lagomRun(t, arch, "-publish", address+":7", peerProgram, "farewell")
		stdout, err := cmd.StdoutPipe()
		check(t, err)
		conn, stderr := callEarly(t, cmd, address)
		var size int64
		fmt.Fscanln(stdout, &size)
		if err := wantNoise(dawdler{conn}, size); err != nil || size == 0 {
			t.Errorf("%d bytes were written: %v", size, err)
			cmd.Process.Signal(syscall.SIGTERM)
		}
		if err := cmd.Wait(); err != nil {
			t.Errorf("lagom ended with %v; stderr:\n%s", err, stderr)
		}
	})
}

// A dawdler reads so slowly that the machine is done long before it.
type dawdler struct{ io.Reader }

func (d dawdler) Read(p []byte) (int, error) {
	time.Sleep(5 * time.Millisecond)
	return d.Reader.Read(p)
}

func TestBootNetOnlyTheFlagGivesAWayOut(t *testing.T) {
	const (
		refusal      = `\Adial tcp .*: network is unreachable, after 0 s\n\z`
		namesNet     = `lagom: peer \(pid 1\) was refused a connection: .*-net user.*\n`
		namesPublish = `lagom: .* listens, but only this machine can call it: -publish 7 .*\n`
	)
	server, err := net.Listen("tcp4", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { server.Close() })
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			fmt.Fprintln(conn, "hello from the host")
			conn.Close()
		}
	}()
	bundle := filepath.Join(t.TempDir(), "bundle.pem")
	check(t, os.WriteFile(bundle, []byte("the host's"), 0o666))
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		for _, test := range []struct {
			name           string
			flags          []string
			stdout, stderr string
		}{
			{"no flag", nil, refusal, namesPublish + namesNet},
			{"publish", []string{"-publish", freeAddress(t) + ":7"}, refusal, namesNet},
			{"net", []string{"-net", "user"}, `\Ahello from the host\ntrusts the host's\n\z`, namesPublish},
		} {
			t.Run(test.name, func(t *testing.T) {
				cmd := lagomRun(t, arch, append(test.flags, peerProgram, "call", seenFromTheMachine(server.Addr()))...)
				cmd.Env = append(cmd.Environ(), "SSL_CERT_FILE="+bundle)
				o := finish(t, cmd).succeeds()
				wantMatch(t, o.stdout, test.stdout)
				wantMatch(t, o.stderr, `\A`+test.stderr+`\z`)
			})
		}
	})
}
