// Package dial connects the agent and the operator to single servers.
package dial

import (
	"context"
	"crypto/tls"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/pki"
)

// The client logs every failed dial, and its callers report those themselves.
func init() { logging.Disable() }

// Socket returns a client for the server on a Unix socket.
func Socket(over channel.Network, path, user, password string) *redis.Client {
	return client(over, "unix", path, user, password, "")
}

// Address returns a client for the server at ip. It uses TLS if there is an authority to trust.
func Address(over channel.Network, ip string, port int, user, password, trust string) *redis.Client {
	return client(over, "tcp", net.JoinHostPort(ip, strconv.Itoa(port)), user, password, trust)
}

// Through returns a client whose connections the caller makes. None is kept for long, since a name may come to lead elsewhere.
func Through(connect func(context.Context) (net.Conn, error), address, user, password string) *redis.Client {
	options := optionsOf(connect, "tcp", address, user, password)
	options.ConnMaxLifetime = 10 * time.Second
	return redis.NewClient(options)
}

func client(over channel.Network, network, address, user, password, trust string) *redis.Client {
	connect := func(ctx context.Context) (net.Conn, error) {
		conn, err := over.Dial(ctx, network, address)
		if err != nil || trust == "" {
			return conn, err
		}
		// Left to the first write, the handshake would have no deadline. A server that takes no TLS on that port may never answer it.
		secure := tls.Client(conn, pki.ClientConfig(trust))
		if err := secure.HandshakeContext(ctx); err != nil {
			_ = conn.Close()
			return nil, err
		}
		return secure, nil
	}
	return redis.NewClient(optionsOf(connect, network, address, user, password))
}

// optionsOf never repeats a command, and leaves all deadlines to the caller's context.
func optionsOf(connect func(context.Context) (net.Conn, error), network, address, user, password string) *redis.Options {
	return &redis.Options{
		Network: network, Addr: address, Username: user, Password: password,
		Dialer:   func(ctx context.Context, _, _ string) (net.Conn, error) { return connect(ctx) },
		Protocol: 2, DisableIdentity: true,
		MaxRetries: -1, DialerRetries: 1, DialTimeout: 2 * time.Second,
		ContextTimeoutEnabled: true, ReadTimeout: -1, WriteTimeout: -1,
		// After as many failed dials as the pool has places, the client tries only once a second.
		PoolSize: 1024, MaxIdleConns: 2,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
}

// View asks a server for its opinion of the cluster.
func View(ctx context.Context, server *redis.Client) (node.View, error) {
	text, err := server.ClusterNodes(ctx).Result()
	if err != nil {
		return nil, err
	}
	return node.ParseView(text)
}

// CancelAtomicMoves rolls back the slot migrations that a server is running by itself, if there are any.
func CancelAtomicMoves(ctx context.Context, server *redis.Client, valkey bool) error {
	if !valkey {
		return server.Do(ctx, "CLUSTER", "MIGRATION", "CANCEL", "ALL").Err()
	}
	err := server.Do(ctx, "CLUSTER", "CANCELSLOTMIGRATIONS").Err()
	if err != nil && strings.Contains(err.Error(), "No migrations ongoing") {
		return nil
	}
	return err
}
