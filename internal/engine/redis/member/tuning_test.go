package member

import (
	"strconv"
	"testing"

	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/tlsstage"
)

type directives = map[string]string

func expectSettings(t *testing.T, name string, got, want directives) {
	t.Helper()
	for setting, value := range want {
		if got[setting] != value {
			t.Errorf("%s: %s is %q, want %q", name, setting, got[setting], value)
		}
	}
}

func TestTuned(t *testing.T) {
	for name, c := range map[string]struct {
		limit      int64
		user, want directives
	}{
		"the defaults": {0, nil, directives{
			"appendonly": "yes", "save": "", "cluster-require-full-coverage": "no", "cluster-node-timeout": "5000", "maxmemory": "",
		}},
		"snapshots stand in for the AOF": {0, directives{"appendonly": "no"}, directives{"save": "3600 1 300 100 60 10000"}},
		"no persistence at all":          {0, directives{"appendonly": "no", "save": ""}, directives{"appendonly": "no", "save": ""}},
		"a limit": {132 * mebibyte, nil, directives{
			"maxmemory": strconv.Itoa(65 * mebibyte), "repl-backlog-size": "4325376", "client-output-buffer-limit": "replica 34603008 0 0",
		}},
		"a tiny limit is not unlimited": {16 * mebibyte, nil, directives{"maxmemory": strconv.Itoa(4 * mebibyte), "repl-backlog-size": strconv.Itoa(mebibyte)}},
		"the user's maxmemory wins":     {132 * mebibyte, directives{"maxmemory": "10mb"}, directives{"maxmemory": "10mb"}},
		"buffer limits add up": {
			4 * mebibyte, directives{"client-output-buffer-limit": "pubsub 1mb 0 0"}, directives{"client-output-buffer-limit": "replica 1048576 0 0 pubsub 1mb 0 0"},
		},
	} {
		m := &Member{}
		m.memoryLimit.Store(c.limit)
		expectSettings(t, name, m.tuned(c.user), c.want)
	}
}

func TestAnnouncedLeavesPeersOnPodAddresses(t *testing.T) {
	const host, port, endpoint = "cluster-announce-hostname", "cluster-announce-port", "cluster-preferred-endpoint-type"
	const clientIP, clientPort = "cluster-announce-client-ipv4", "cluster-announce-client-port"
	redis, valkey := node.Info{Version: "8.8.0"}, node.Info{Valkey: true, Version: "9.1.0"}
	outside := node.Announce{Host: "192.0.2.7", Port: 30001, Redirect: true}
	for name, c := range map[string]struct {
		server node.Info
		to     node.Announce
		want   directives
	}{
		"not exposed":          {redis, node.Announce{}, directives{host: "", port: "6379", endpoint: "ip"}},
		"before all are known": {redis, node.Announce{Host: "192.0.2.7", Port: 30001}, directives{host: "192.0.2.7", endpoint: "ip"}},
		"Redis":                {redis, outside, directives{host: "192.0.2.7", port: "30001", endpoint: "hostname", clientIP: "", clientPort: ""}},
		"Valkey 9":             {valkey, outside, directives{port: "6379", clientIP: "192.0.2.7", clientPort: "30001"}},
		"Valkey 9 by name":     {valkey, node.Announce{Host: "lb.example.com", Port: 6379}, directives{host: "lb.example.com", clientIP: ""}},
	} {
		got := announced(c.to, &c.server, tlsstage.Off, false)
		expectSettings(t, name, got, c.want)
		expectSettings(t, name, got, directives{"cluster-announce-ip": "", "cluster-announce-bus-port": ""})
	}
}
