//go:build linux

// Command drover-agent is PID 1 of every engine container.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"golang.org/x/sys/unix"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/build"
	gluster "drover.dev/drover/internal/engine/gluster/member"
	"drover.dev/drover/internal/engine/gluster/mounter"
	redis "drover.dev/drover/internal/engine/redis/member"
	search "drover.dev/drover/internal/engine/search/member"
	"drover.dev/drover/internal/engine/search/node"
	zookeeper "drover.dev/drover/internal/engine/zookeeper/member"
)

var engines = map[string]func(agent.Host) (agent.Member, error){
	"redis-cluster":            redis.Sharded("redis-server"),
	"valkey-cluster":           redis.Sharded("valkey-server"),
	"redis":                    redis.Unsharded("redis-server"),
	"valkey":                   redis.Unsharded("valkey-server"),
	"gluster":                  gluster.New,
	"gluster-mounter":          mounter.New,
	"zookeeper":                zookeeper.New,
	node.Elasticsearch.Program: search.Running(node.Elasticsearch),
	node.OpenSearch.Program:    search.Running(node.OpenSearch),
}

func main() {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)).With("agent", build.Version))
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "drover-agent:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 2 && args[0] == "install" {
		return agent.Install(args[1])
	}
	if len(args) < 2 || args[0] != "connect" && (args[0] != "run" || len(args) > 2) || engines[args[1]] == nil {
		return errors.New("usage: drover-agent install DIR | run ENGINE | connect ENGINE [ARGUMENT...]")
	}
	// The engine has the same user. The kernel shows it neither the memory nor the environment of a process that is not dumpable.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("hide the cluster's key from the engine: %w", err)
	}
	host, err := agent.NewHost(agent.Container{}, "", os.Getenv)
	if err := errors.Join(err, os.Unsetenv(protocol.EnvKey)); err != nil { // No child inherits the key.
		return err
	}
	member, err := engines[args[1]](host)
	if err != nil {
		return err
	}
	if args[0] == "connect" {
		console, has := member.(agent.Console)
		if !has {
			return errors.New("this pod has no client")
		}
		return console.Connect(context.Background(), args[2:])
	}
	debug.SetGCPercent(25) // The agent shares the engine's memory limit.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	return agent.Run(ctx, host, member)
}
