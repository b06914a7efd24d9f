package sys

import (
	"context"
	"net/netip"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// An EchoSocket exchanges ICMP's echoes with one address.
type EchoSocket interface {
	Send(sequence uint16, data []byte) error
	// Receive returns os.ErrDeadlineExceeded after until, and an Errno if a request could not be delivered.
	Receive(ctx context.Context, until time.Time) (Echo, error)
	Close() error
}

// An Echo is the answer to a request.
type Echo struct {
	Sequence uint16
	HopLimit uint8
	Data     []byte // until the next Receive
}

// EchoHeaderSize is the bytes before the data.
const EchoHeaderSize = 8

// Address returns ip in the form that prints as users know it.
func Address(ip abi.IP) netip.Addr { return netip.AddrFrom16(ip).Unmap() }

// AllSockets returns every socket that has a port, oldest first.
func AllSockets(k Kernel) ([]abi.Socket, error) {
	var all []abi.Socket
	for list := new(abi.Sockets); ; {
		if err := k.Sockets(list); err != nil || list.Count == 0 {
			return all, err
		}
		all = append(all, list.Batch[:list.Count]...)
	}
}
