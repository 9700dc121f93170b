package member

import (
	"context"
	"io"
	"net"
	"strconv"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/node"
)

// forwarder takes connections at a port, and passes each on. Member.acting guards it.
type forwarder struct {
	// port is 0 while it takes none.
	port     int
	listener net.Listener
}

// open has each connection last until ctx ends. Target returns where it goes, for the IP that it comes from.
func (f *forwarder) open(ctx context.Context, machine agent.Machine, ip string, port int, target func(from string) string) error {
	listener, err := machine.Listen(ip, port)
	if err != nil {
		return err
	}
	*f = forwarder{port, listener}
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			from, _, _ := net.SplitHostPort(caller.RemoteAddr().String())
			go forward(ctx, machine, caller, target(from))
		}
	}()
	return nil
}

// close leaves the connections that exist.
func (f *forwarder) close() {
	if f.listener != nil {
		_ = f.listener.Close()
	}
	*f = forwarder{}
}

func forward(ctx context.Context, machine agent.Machine, caller net.Conn, ip string) {
	defer func() { _ = caller.Close() }()
	server, err := machine.Dial(ctx, "tcp", net.JoinHostPort(ip, strconv.Itoa(node.Port)))
	if err != nil {
		return
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	go func() {
		_, _ = io.Copy(server, caller)
		_ = server.Close()
	}()
	_, _ = io.Copy(caller, server)
}
