package node

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// Info is what Drover reads from INFO and CLUSTER INFO.
type Info struct {
	Software
	// Run differs for each start of the server.
	Run        string
	ConfigFile string
	Clustered  bool
	Modules    []string
	// Now is the server's clock in Unix milliseconds.
	Now int64
	// Uptime is in whole seconds.
	Uptime    time.Duration
	Loading   bool
	ClusterOK bool
	Keys      int64
	// Databases counts the keys of each that has any.
	Databases map[int]int64

	// Memory is what counts against MaxMemory, and Dataset the part of it that moves with the keys.
	Memory, Dataset, MaxMemory int64
	Evicts                     bool

	AppendOnly bool
	// Logged is the size of the append-only files, and Unlogged that of the writes which have yet to reach them.
	Logged, Unlogged int64
	// Rewriting is true while the append-only file is being made anew, as it is after a full sync.
	Rewriting bool
	// Saving is true while a snapshot is being written.
	Saving bool
	// DiskError is true when the server refuses writes because it cannot save them, and LogError when that is about the append-only file.
	DiskError, LogError bool

	Replica         bool
	PrimaryIP       string
	PrimaryPort     int
	LinkUp, Syncing bool
	History         string
	Offset          int64
	// History goes on from FormerHistory, of which it has all before the offset FormerEnd.
	FormerHistory string
	FormerEnd     int64
	// Unapplied counts its primary's commands that it has answered with an error.
	Unapplied int64
	// Links are a primary's replicas that have finished their sync.
	Links []Link
	// RefusedWrites counts those that clients have sent to it as a replica.
	RefusedWrites int64
	// Crowded means that it has as many connections as maxclients allows.
	Crowded bool
	// RefusedForMemory counts the commands that it has answered with OOM.
	RefusedForMemory int64
	// Changes counts the writes since the last snapshot.
	Changes int64
	// GoodReplicas is what the server holds against min-replicas-to-write, while that is set.
	GoodReplicas int64
}

// StampsLog is the setting that has a server write the time into its log.
const StampsLog = "aof-timestamp-enabled"

// Link is a primary's account of one replica.
type Link struct {
	IP     string
	Port   int
	Offset int64
	// Lag is the seconds since the replica's last acknowledgement.
	Lag int64
}

// ParseInfo reads the replies to INFO and CLUSTER INFO, joined.
func ParseInfo(text string) Info {
	info := Info{Databases: map[int]int64{}}
	var expiring int64
	fields := make(map[string]string, 256)
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		switch {
		case strings.HasPrefix(name, "slave") && part(value, "state") == "online":
			info.Links = append(info.Links, Link{part(value, "ip"), int(number(part(value, "port"))), number(part(value, "offset")), number(part(value, "lag"))})
		case strings.HasPrefix(name, "db"):
			info.Keys += number(part(value, "keys"))
			info.Databases[int(number(name[len("db"):]))] += number(part(value, "keys"))
			expiring += number(part(value, "expires"))
		case name == "module":
			info.Modules = append(info.Modules, part(value, "name"))
		default:
			fields[name] = value
		}
	}
	info.Valkey = fields["valkey_version"] != ""
	info.Version = cmp.Or(fields["valkey_version"], fields["redis_version"])
	info.Now = number(fields["server_time_usec"]) / 1000
	info.Uptime = time.Duration(number(fields["uptime_in_seconds"])) * time.Second
	info.Run, info.Clustered = fields["run_id"], fields["cluster_enabled"] == "1"
	info.ConfigFile = fields["config_file"]
	info.Loading = fields["loading"] == "1"
	info.ClusterOK = fields["cluster_state"] == "ok"

	info.Memory = number(fields["used_memory"]) - number(fields["mem_not_counted_for_evict"])
	info.Dataset = max(0, number(fields["used_memory"])-number(fields["used_memory_startup"])-
		number(fields["mem_total_replication_buffers"])-number(fields["mem_clients_normal"])-
		number(fields["mem_cluster_links"])-number(fields["mem_aof_buffer"]))
	info.MaxMemory = number(fields["maxmemory"])
	policy := fields["maxmemory_policy"]
	info.Evicts = strings.HasPrefix(policy, "allkeys-") || strings.HasPrefix(policy, "volatile-") && expiring > 0

	info.Logged, info.Unlogged = number(fields["aof_current_size"]), number(fields["aof_buffer_length"])
	info.AppendOnly = fields["aof_enabled"] == "1"
	info.Rewriting = fields["aof_rewrite_in_progress"] == "1" || fields["aof_rewrite_scheduled"] == "1"
	info.Saving, info.LogError = fields["rdb_bgsave_in_progress"] == "1", fields["aof_last_write_status"] == "err"
	info.DiskError = info.LogError || fields["rdb_last_bgsave_status"] == "err" && fields[StopsOnFailedSave] == "1"

	info.Replica = fields["role"] == "slave"
	info.PrimaryIP, info.PrimaryPort = fields["master_host"], int(number(fields["master_port"]))
	info.Syncing = fields["master_sync_in_progress"] == "1"
	info.RefusedWrites = number(part(fields["errorstat_READONLY"], "count"))
	info.RefusedForMemory = number(part(fields["errorstat_OOM"], "count"))
	info.Changes = number(fields["rdb_changes_since_last_save"])
	connections := number(fields["connected_clients"]) + number(fields["connected_slaves"]) + number(fields["cluster_connections"])
	info.Crowded = fields["maxclients"] != "" && connections >= number(fields["maxclients"])
	info.LinkUp = fields["master_link_status"] == "up"
	info.History, info.FormerHistory = fields["master_replid"], fields["master_replid2"]
	info.FormerEnd = number(fields["second_repl_offset"])
	info.Unapplied = number(fields["unexpected_error_replies"])
	info.Offset = number(fields["master_repl_offset"])
	info.GoodReplicas = number(fields["min_slaves_good_slaves"])
	return info
}

// StopsOnFailedSave is a field that the agent adds to INFO, which does not say whether a failed snapshot stops writes.
const StopsOnFailedSave = "drover_stops_on_failed_save"

// MemoryFull reports whether the server refuses writes for lack of memory.
func (i *Info) MemoryFull() bool { return !i.Evicts && i.MaxMemory > 0 && i.Memory >= i.MaxMemory }

// ReplicasNeeded is how many replicas the user's config demands for a write.
func ReplicasNeeded(config map[string]string) int64 {
	if config["min-replicas-max-lag"] == "0" {
		return 0
	}
	return number(config["min-replicas-to-write"])
}

// TimeoutIn is a config's cluster-node-timeout.
func TimeoutIn(config map[string]string) time.Duration {
	return cmp.Or(time.Duration(number(config["cluster-node-timeout"]))*time.Millisecond, NodeTimeout)
}

// MovesAtomically reports whether the server can migrate whole slots by itself.
func (i *Info) MovesAtomically() bool {
	if i.Valkey {
		return i.AtLeast(9, 0)
	}
	return i.AtLeast(8, 4)
}

// HasClientAddress reports whether the server can announce one address to clients and another to peers.
func (i *Info) HasClientAddress() bool { return i.Valkey && i.AtLeast(9, 0) }

// part picks one value from a list such as "keys=1,expires=0".
func part(list, name string) string {
	for item := range strings.SplitSeq(list, ",") {
		if key, value, _ := strings.Cut(item, "="); key == name {
			return value
		}
	}
	return ""
}

func number(text string) int64 {
	value, _ := strconv.ParseInt(text, 10, 64)
	return value
}
