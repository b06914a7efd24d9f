package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lagom-os/lagom/qemu"
	"github.com/lagom-os/lagom/qemu/relay"
)

// A load is clients of ./server. Each puts a file, finds it in the shared folder, and gets it back.
type load struct {
	url, folder string
	exchanges   atomic.Int64
}

const (
	clients     = 4
	largestFile = 256 << 10
	// lastWords is how long before a machine's end its server may have gone.
	lastWords = 15 * time.Second
)

// runLoaded is m.Run, under a load. It also returns how many files went there and back.
func runLoaded(ctx context.Context, m qemu.Machine, s qemu.Session) (status, exchanges int, err error) {
	spare, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return 0, 0, err
	}
	spare.Close()
	address := spare.Addr().(*net.TCPAddr).AddrPort()
	m.Network.Published = []relay.Publication{{Host: address, Guest: relay.Port{Number: 80, Protocol: relay.TCP}}}
	if s.Relay, err = relay.Listen(m.Network.Published, s.Stderr); err != nil {
		return 0, 0, err
	}

	l := load{url: fmt.Sprint("http://", address, "/"), folder: m.Shares[0].Path}
	ended := make(chan struct{})
	var group errgroup.Group
	for i := range clients {
		group.Go(func() error {
			err := l.work(i)
			if errors.Is(err, errWrong) {
				return err
			}
			select {
			case <-ended:
				return nil
			case <-time.After(lastWords):
				return err
			}
		})
	}
	status, err = m.Run(ctx, s)
	close(ended)
	s.Relay.Close()
	if failure := group.Wait(); err == nil && status == 0 {
		err = failure
	}
	if err == nil && status == 0 && l.exchanges.Load() == 0 {
		err = errors.New("the server never answered")
	}
	return status, int(l.exchanges.Load()), err
}

var errWrong = errors.New("a file has changed on its way")

// work goes on until something fails. Every other client connects afresh each time.
func (l *load) work(index int) error {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: index%2 == 0}}
	defer client.CloseIdleConnections()
	name, random := fmt.Sprint("served", index), rand.NewChaCha8([32]byte{byte(index)})
	for ; ; l.exchanges.Add(1) {
		data := make([]byte, random.Uint64()%largestFile>>(random.Uint64()%10))
		random.Read(data)
		if _, err := ask(&client, http.MethodPut, l.url+name, data); err != nil {
			return err
		}
		if stored, err := os.ReadFile(filepath.Join(l.folder, name)); !bytes.Equal(stored, data) || err != nil {
			return errors.Join(fmt.Errorf("%w to the host's folder", errWrong), err)
		}
		got, err := ask(&client, http.MethodGet, l.url+name, nil)
		if err != nil {
			return err
		}
		if !bytes.Equal(got, data) {
			return fmt.Errorf("%w back", errWrong)
		}
	}
}

func ask(client *http.Client, method, url string, body []byte) ([]byte, error) {
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %s", method, url, response.Status, answer)
	}
	return answer, err
}
