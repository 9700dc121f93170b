//go:build linux

// Command drover-csi is the CSI plugin that gives a node's pods their volumes from Gluster pools.
package main

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"drover.dev/drover/internal/build"
	"drover.dev/drover/internal/csi/node"
)

func main() {
	var options node.Options
	var level slog.Level
	flag.StringVar(&options.NodeName, "node-name", "", "the name of this node")
	flag.StringVar(&options.KubeletDir, "kubelet-dir", "/var/lib/kubelet", "the kubelet's directory, mounted at the same path as on the node")
	flag.StringVar(&options.HealthAddress, "health-address", ":8081", "where to answer /healthz and /readyz")
	flag.TextVar(&level, "log-level", slog.LevelInfo, "debug, info, warn or error")
	flag.Parse()
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level})))
	slog.Info("starting Drover's CSI plugin", "version", build.Version)

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	err := node.Run(ctx, options)
	stop()
	if err != nil {
		slog.Error("stopping", "error", err)
		os.Exit(1)
	}
}
