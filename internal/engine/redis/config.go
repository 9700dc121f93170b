package redis

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/redis/node"
)

var settingName = regexp.MustCompile(`^[a-z][a-z0-9._-]*$`)

// owned lists, under all their names, the settings that Drover's guarantees rest on.
var owned = []string{
	// Where the server listens, and how peers and clients find it.
	"bind", "bind-source-addr", "port", "protected-mode", "unixsocket", "unixsocketperm", "unixsocketgroup",
	"cluster-enabled", "cluster-port", "cluster-config-file", "cluster-preferred-endpoint-type",
	"replica-announce-ip", "replica-announce-port", "slave-announce-ip", "slave-announce-port",
	// Who may log in.
	"requirepass", "user", "aclfile", "masteruser", "masterauth", "primaryuser", "primaryauth",
	// Who leads, and who follows.
	"replicaof", "slaveof", "replica-priority", "slave-priority", "replica-announced", "replica-read-only", "slave-read-only", "cluster-allow-replica-migration",
	"cluster-replica-no-failover", "cluster-slave-no-failover", "cluster-replica-validity-factor", "cluster-slave-validity-factor",
	// The process and its files.
	"dir", "dbfilename", "appenddirname", "appendfilename", "logfile", "pidfile", "daemonize", "supervised", "shutdown-on-sigterm",
	// Directives that are not settings.
	"include", "loadmodule", "rename-command", "sentinel",
}

var ownedPrefixes = []string{"cluster-announce-", "tls-", "rdma-"}

func spellConfig(config v1.Config) (map[string]string, error) {
	spelt, err := engine.Spell(config, engine.Spelling{True: "yes", False: "no", Separator: " "}, checkSetting)
	if value, set := spelt["appendonly"]; set {
		spelt["appendonly"] = strings.ToLower(value) // The agent acts on this one itself.
	}
	return spelt, err
}

func checkSetting(name, value string) error {
	lower := strings.ToLower(name)
	switch {
	case slices.Contains(owned, lower) || slices.ContainsFunc(ownedPrefixes, func(prefix string) bool { return strings.HasPrefix(lower, prefix) }):
		return engine.ErrOwned
	case !settingName.MatchString(name):
		return errors.New("is not the name of a setting, which has only lower-case letters, digits, dots, hyphens and underscores")
	case strings.HasPrefix(name, "min-slaves-"):
		return fmt.Errorf("is an old name; write %s", strings.Replace(name, "slaves", "replicas", 1))
	}
	return nil
}

// failoverTimeout is 0 when the spec has none.
func (f *family) failoverTimeout() time.Duration {
	return cmp.Or(f.Failover.Timeout, &metav1.Duration{}).Duration
}

// outwaitLease keeps the servers from an election while a primary's lease can run.
func (f *family) outwaitLease() error {
	const name = "cluster-node-timeout"
	least := node.ElectionTimeout(f.failoverTimeout())
	if value, set := f.config[name]; set {
		if millis, err := strconv.ParseInt(value, 10, 64); err != nil || millis < least.Milliseconds() {
			return fmt.Errorf("config: %q must be at least %d, so that the servers elect no primary within failover.timeout", name, least.Milliseconds())
		}
	} else if least > node.NodeTimeout {
		f.config[name] = strconv.FormatInt(least.Milliseconds(), 10)
	}
	return nil
}

// stampLog has the servers write the log that continuous backup copies.
func (f *family) stampLog(backup *v1.Backup) error {
	if backup == nil || !backup.Continuous {
		return nil
	}
	for _, name := range []string{"appendonly", "aof-use-rdb-preamble", node.StampsLog} {
		if strings.EqualFold(f.config[name], "no") {
			return fmt.Errorf("config: backup.continuous needs %q, since it copies the append-only files", name)
		}
	}
	f.config[node.StampsLog] = "yes"
	return nil
}

var guards = []engine.Guard{
	{Names: engine.Names("databases"), Harms: fewerThan(16), OnceStored: true, Why: droppedDatabases},
	{Names: engine.Names("cluster-databases"), Harms: fewerThan(1), OnceStored: true, Why: droppedDatabases},
	{Names: engine.Names("replica-ignore-maxmemory slave-ignore-maxmemory"), Harms: engine.Becoming("no"),
		Why: "a replica would evict keys that its primary keeps, and a failover would lose them"},
	{Names: engine.Names("rdbchecksum"), Harms: engine.Becoming("no"), Why: "a damaged snapshot could not be told from a good one"},
	{Names: engine.Names("aof-load-truncated"), Harms: engine.Becoming("no"), Why: "the server would not start after a power cut"},
	{Names: engine.Names("aof-load-corrupt-tail-max-size aof-load-broken aof-load-broken-max-size"), Harms: engine.AnyValue,
		Why: "the server would cut a damaged log, where Drover keeps it and goes on from a good copy"},
	{Names: engine.Names("preload-file"), Harms: engine.AnyValue, Why: "the server would load that file at every start, in place of its data"},
}

const droppedDatabases = "the keys of the higher databases could not be loaded again, or would land in another; move the data to a new cluster"

func fewerThan(byDefault int) func(from, to string) bool {
	count := func(value string) int {
		if number, err := strconv.Atoi(value); err == nil {
			return number
		}
		return byDefault
	}
	return func(from, to string) bool { return count(to) < count(from) }
}

func (f *family) Config() engine.Config {
	return engine.Config{ByGroup: map[string]map[string]string{"": f.config}, Guards: guards}
}
