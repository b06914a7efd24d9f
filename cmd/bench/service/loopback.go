//go:build linux

package main

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/lagom-os/lagom/cmd/internal/trial"
)

// Both ends of these trials are in this program, so a figure is the cost of both.

const (
	loopback    = "127.0.0.1:0"
	messageSize = 64
)

// listen has each connection served by a goroutine of its own.
func listen(serve func(net.Conn)) (net.Listener, error) {
	listener, err := net.Listen("tcp", loopback)
	if err != nil {
		return nil, err
	}
	go func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			go func() {
				defer c.Close()
				serve(c)
			}()
		}
	}()
	return listener, nil
}

func echo(c net.Conn) {
	for message := make([]byte, messageSize); ; {
		if _, err := io.ReadFull(c, message); err != nil {
			return
		}
		if _, err := c.Write(message); err != nil {
			return
		}
	}
}

// trip sends a message and awaits its echo.
func trip(c net.Conn, message []byte) error {
	if _, err := c.Write(message); err != nil {
		return err
	}
	_, err := io.ReadFull(c, message)
	return err
}

// tcpTrips makes them on each of n connections in turn.
func tcpTrips(n int) (trial.Report, error) {
	listener, err := listen(echo)
	if err != nil {
		return trial.Report{}, err
	}
	defer listener.Close()
	connections, message := make([]net.Conn, n), make([]byte, messageSize)
	for i := range connections {
		if connections[i], err = net.Dial("tcp", listener.Addr().String()); err != nil {
			return trial.Report{}, err
		}
		defer connections[i].Close()
		if err := trip(connections[i], message); err != nil {
			return trial.Report{}, err
		}
	}
	next := 0
	return repeat(500, func() error {
		next = (next + 1) % n
		return trip(connections[next], message)
	})
}

func udpTrips() (trial.Report, error) {
	server, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.MustParseAddrPort(loopback)))
	if err != nil {
		return trial.Report{}, err
	}
	go func() {
		for message := make([]byte, messageSize); ; {
			n, from, err := server.ReadFromUDPAddrPort(message)
			if err != nil {
				return
			}
			_, _ = server.WriteToUDPAddrPort(message[:n], from) // the client would time out
		}
	}()
	defer server.Close()
	client, err := net.Dial("udp", server.LocalAddr().String())
	if err != nil {
		return trial.Report{}, err
	}
	defer client.Close()
	defer time.AfterFunc(time.Minute, func() { client.Close() }).Stop()
	message := make([]byte, messageSize)
	return repeat(500, func() error { return trip(client, message) })
}

// caller returns an operation that connects, makes one trip, and closes.
func caller(listener net.Listener) func() error {
	address, message := listener.Addr().String(), make([]byte, messageSize)
	return func() error {
		c, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return errors.Join(trip(c, message), c.Close())
	}
}

func connects() (trial.Report, error) {
	listener, err := listen(echo)
	if err != nil {
		return trial.Report{}, err
	}
	defer listener.Close()
	return repeat(100, caller(listener))
}

// bulk sends in pieces of the size that io.Copy uses. The receiver answers each batch, so none of it is left unread.
func bulk() (trial.Report, error) {
	const kib, piece, pieces = 1 << 10, 32 << 10, 128
	listener, err := listen(func(c net.Conn) {
		for buffer, received := make([]byte, piece), 0; ; {
			n, err := c.Read(buffer)
			if received += n; err == nil && received%(piece*pieces) == 0 {
				_, err = c.Write(buffer[:1])
			}
			if err != nil {
				return
			}
		}
	})
	if err != nil {
		return trial.Report{}, err
	}
	defer listener.Close()
	c, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return trial.Report{}, err
	}
	defer c.Close()
	data := make([]byte, piece)
	report, err := repeat(1, func() error {
		for range pieces {
			if _, err := c.Write(data); err != nil {
				return err
			}
		}
		_, err := c.Read(data[:1])
		return err
	})
	const kibsEach = piece * pieces / kib
	return trial.Report{Value: report.Value / kibsEach, Operations: report.Operations * kibsEach}, err
}

func httpRequests() (trial.Report, error) {
	listener, err := net.Listen("tcp", loopback)
	if err != nil {
		return trial.Report{}, err
	}
	server := &http.Server{Handler: http.HandlerFunc(greet)}
	defer server.Close()
	go server.Serve(listener)
	url := "http://" + listener.Addr().String()
	return repeat(200, func() error {
		response, err := http.Get(url)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, response.Body)
		return errors.Join(err, response.Body.Close())
	})
}
