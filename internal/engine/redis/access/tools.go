package access

import (
	"context"
	"log/slog"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/oliver006/redis_exporter/exporter"
	"github.com/prometheus/client_golang/prometheus"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/redis/node"
)

// Exporter is the usual one, for the server or Sentinel at a Unix socket.
func Exporter(host agent.Host, socket string) prometheus.Collector {
	collector, err := exporter.NewRedisExporter("unix://"+socket, exporter.Options{
		User: node.AdminUser, Password: host.Key.Password(node.AdminUser), Namespace: "redis", ConfigCommandName: "CONFIG",
		ConnectionTimeouts: agent.ScrapeTimeout, MetricsPath: "/metrics", Registry: prometheus.NewRegistry(),
	})
	if err != nil {
		slog.Error("the exporter does not start", "error", err)
		return agent.Samples(func(_ context.Context, emit agent.Emit) { emit("redis_up", 0) })
	}
	return collector
}

// Connect becomes the client that goes with the named server. The password is in its environment, and so in no list of processes.
func Connect(host agent.Host, server string, port int, secure bool, args ...string) error {
	own := []string{"-p", strconv.Itoa(port), "--user", node.AdminUser}
	if secure {
		own = append(own, "--tls", "--cacert", filepath.Join(host.RunDir, trustFile))
	}
	environment := []string{"REDISCLI_AUTH=" + host.Key.Password(node.AdminUser), "REDISCLI_HISTFILE=/dev/null"}
	return agent.Become(environment, strings.Replace(server, "-server", "-cli", 1), append(own, args...)...)
}
