package member

import (
	"context"
	"io"
	"net"
	"strconv"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/node"
)

// forwarder passes connections on the announced port to the server. A server that announces
// a node port to clients announces it to its replicas too, and they dial it at the pod's IP.
type forwarder struct {
	port     int
	listener net.Listener
}

// listenOn moves the forwarder to port. Connections that exist go on.
func (f *forwarder) listenOn(ctx context.Context, machine agent.Machine, port int) error {
	if port == node.Port {
		port = 0
	}
	if port == f.port {
		return nil
	}
	if f.listener != nil {
		_ = f.listener.Close()
	}
	*f = forwarder{}
	if port == 0 {
		return nil
	}
	listener, err := machine.Listen(port)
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
			go forward(context.WithoutCancel(ctx), machine, caller)
		}
	}()
	return nil
}

func forward(ctx context.Context, machine agent.Machine, caller net.Conn) {
	defer func() { _ = caller.Close() }()
	server, err := machine.Dial(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(node.Port)))
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, caller)
		_ = server.Close()
	}()
	_, _ = io.Copy(caller, server)
}
