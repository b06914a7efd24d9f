package linux

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func connPair(t *testing.T, network, address string) (client, server net.Conn) {
	l, err := net.Listen(network, address)
	check(t, err)
	defer l.Close()
	client, err = net.Dial(network, l.Addr().String())
	check(t, err)
	server, err = l.Accept()
	check(t, err)
	t.Cleanup(func() { client.Close(); server.Close() })
	return client, server
}

// Each end sends more than the buffers hold, so both must be woken for room again and again.
func TestStreamsCarryEveryByteBothWays(t *testing.T) {
	sent := make([]byte, 3<<20)
	rand.Read(sent)
	for network, address := range map[string]string{"tcp": "127.0.0.1:0", "unix": t.TempDir() + "/socket"} {
		client, server := connPair(t, network, address)
		go func() {
			io.Copy(server, struct{ io.Reader }{server})
			server.Close()
		}()
		go func() {
			client.Write(sent)
			client.(interface{ CloseWrite() error }).CloseWrite()
		}()
		check(t, client.SetDeadline(time.Now().Add(3*patience)))
		if got, err := io.ReadAll(client); !bytes.Equal(got, sent) {
			t.Errorf("%s: %d bytes came back (%v), and they differ", network, len(got), err)
		}
	}
}

func TestClosingWithDataUnreadResetsThePeer(t *testing.T) {
	for network, address := range map[string]string{"tcp": "127.0.0.1:0", "unix": "@lagom-test-reset"} {
		client, server := connPair(t, network, address)
		client.Write([]byte("ab"))
		server.Read(make([]byte, 1))
		server.Close()
		_, err := client.Read(make([]byte, 1))
		wantError(t, network, err, unix.ECONNRESET)
	}
}

func TestClosedPortRefuses(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	_, err = net.Listen("tcp", l.Addr().String())
	wantError(t, "a second listener", err, unix.EADDRINUSE)
	l.Close()
	_, err = net.Dial("tcp", l.Addr().String())
	wantError(t, "TCP", err, unix.ECONNREFUSED)

	c, err := net.Dial("udp", l.Addr().String())
	check(t, err)
	defer c.Close()
	c.Write([]byte{1})
	_, err = c.Read(make([]byte, 1))
	wantError(t, "UDP", err, unix.ECONNREFUSED)
}

func TestRefusedSocketKeepsThePortThatItWasBoundTo(t *testing.T) {
	bound := func(port int) (fd int, err error) {
		fd, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		check(t, err)
		t.Cleanup(func() { unix.Close(fd) })
		return fd, unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
	}
	server, err := bound(0)
	check(t, err)
	address, err := unix.Getsockname(server)
	check(t, err)
	port := 20000 // below those that the system gives out
	client, err := bound(port)
	for err == unix.EADDRINUSE {
		port++
		client, err = bound(port)
	}
	check(t, err)
	wantError(t, "connect", unix.Connect(client, address), unix.ECONNREFUSED)
	_, err = bound(port)
	wantError(t, "another's bind", err, unix.EADDRINUSE)
	check(t, unix.Listen(server, 1))
	check(t, unix.Connect(client, address))
	if own, err := unix.Getsockname(client); err != nil || own.(*unix.SockaddrInet4).Port != port {
		t.Errorf("the second connect is from %v, %v; want port %d", own, err, port)
	}
}

func TestListenersThatShareAPortShareItsConnections(t *testing.T) {
	config := net.ListenConfig{Control: func(_, _ string, c syscall.RawConn) (err error) {
		c.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) })
		return err
	}}
	const calls = 40
	address, answered := "127.0.0.1:0", make(chan int, calls)
	for i := range 2 {
		l, err := config.Listen(t.Context(), "tcp", address)
		check(t, err)
		defer l.Close()
		address = l.Addr().String()
		go func() {
			for c, err := l.Accept(); err == nil; c, err = l.Accept() {
				c.Close()
				answered <- i
			}
		}()
	}
	var counts [2]int
	for range calls {
		c, err := net.Dial("tcp", address)
		check(t, err)
		counts[<-answered]++
		c.Close()
	}
	if min(counts[0], counts[1]) == 0 {
		t.Errorf("they accepted %v", counts)
	}
}

func socketPair(t *testing.T, kind int) (one, other int) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind, 0)
	check(t, err)
	t.Cleanup(func() { unix.Close(fds[0]); unix.Close(fds[1]) })
	return fds[0], fds[1]
}

func TestDatagramsKeepTheirBounds(t *testing.T) {
	one, other := socketPair(t, unix.SOCK_DGRAM)
	for _, size := range []int{0, 5000, 3} {
		_, err := unix.Write(one, make([]byte, size))
		check(t, err)
	}
	var got []int
	for _, flags := range []int{0, unix.MSG_PEEK | unix.MSG_TRUNC, 0, 0} {
		n, _, err := unix.Recvfrom(other, make([]byte, 100), flags)
		check(t, err)
		got = append(got, n)
	}
	if fmt.Sprint(got) != "[0 5000 100 3]" {
		t.Errorf("got lengths %v", got)
	}
}

func TestDescriptorPassesThroughASocket(t *testing.T) {
	one, other := socketPair(t, unix.SOCK_STREAM)
	r, w := pipe(t)
	check(t, unix.Sendmsg(one, []byte("x"), unix.UnixRights(int(w.Fd())), nil, 0))
	w.Close()
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := unix.Recvmsg(other, make([]byte, 1), control, 0)
	check(t, err)
	messages, err := unix.ParseSocketControlMessage(control[:n])
	check(t, err)
	fds, err := unix.ParseUnixRights(&messages[0])
	check(t, err)
	passed := os.NewFile(uintptr(fds[0]), "passed")
	passed.WriteString("text")
	passed.Close()
	if got, err := io.ReadAll(r); string(got) != "text" {
		t.Errorf("got %q, %v", got, err)
	}
	if onLagom() { // Linux allows it, and then has to look for circles
		wantError(t, "sending a socket to itself", unix.Sendmsg(one, []byte("x"), unix.UnixRights(other), nil, 0), unix.ETOOMANYREFS)
	}
}

func TestReceiveTimesOut(t *testing.T) {
	const timeOut = 10 * time.Millisecond
	one, _ := socketPair(t, unix.SOCK_STREAM)
	limit := unix.NsecToTimeval(int64(timeOut))
	check(t, unix.SetsockoptTimeval(one, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &limit))
	begun, err := time.Now(), error(unix.EINTR)
	for err == unix.EINTR {
		_, err = unix.Read(one, make([]byte, 1))
	}
	if waited := time.Since(begun); err != unix.EAGAIN || waited < timeOut/2 { // Linux counts in ticks
		t.Errorf("got %v after %v", err, waited)
	}
}
