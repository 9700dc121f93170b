package node

import (
	"reflect"
	"strings"
	"testing"
)

func infoOf(fields string) Info { return ParseInfo(strings.Join(strings.Fields(fields), "\r\n")) }

func TestParseInfoOfAPrimary(t *testing.T) {
	got := infoOf(`redis_version:7.2.11 server_time_usec:1700000000123456 loading:0 cluster_state:ok
		used_memory:10000 used_memory_startup:1000 mem_not_counted_for_evict:500 mem_total_replication_buffers:2000
		mem_clients_normal:300 mem_cluster_links:200 mem_aof_buffer:100 maxmemory:50000 maxmemory_policy:noeviction
		aof_enabled:1 aof_rewrite_scheduled:1 aof_last_write_status:ok role:master
		slave0:ip=10.0.0.2,port=6379,state=online,offset=90,lag=1 slave1:ip=10.0.0.3,port=6379,state=wait_bgsave,offset=0,lag=0
		master_replid:abc master_replid2:000 master_repl_offset:100 db0:keys=7,expires=2,avg_ttl=0 db1:keys=3,expires=0`)
	want := Info{
		Version: "7.2.11", Databases: map[int]int64{0: 7, 1: 3}, FormerHistory: "000", Now: 1700000000123, ClusterOK: true, Keys: 10, Memory: 9500, Dataset: 6400, MaxMemory: 50000,
		AppendOnly: true, Rewriting: true, History: "abc", Offset: 100, Links: []Link{{IP: "10.0.0.2", Port: 6379, Offset: 90, Lag: 1}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestParseInfoOfALoadingValkeyReplica(t *testing.T) {
	got := infoOf(`redis_version:7.2.4 valkey_version:9.1.0 loading:1 maxmemory_policy:noeviction
		role:slave master_host:fd00::1 master_link_status:down slave_read_only:1`)
	want := Info{Software: Software{true, "9.1.0"}, Databases: map[int]int64{}, Loading: true, Replica: true, PrimaryIP: "fd00::1"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestInfoTellsWhenWritesAreRefused(t *testing.T) {
	for _, c := range []struct {
		fields       string
		disk, memory bool
	}{
		{"aof_last_write_status:err", true, false},
		{"rdb_last_bgsave_status:err", false, false},
		{"rdb_last_bgsave_status:err " + StopsOnFailedSave + ":1", true, false},
		{"maxmemory_policy:noeviction maxmemory:100 used_memory:101", false, true},
		{"maxmemory_policy:noeviction maxmemory:100 used_memory:101 mem_not_counted_for_evict:20", false, false},
		{"maxmemory_policy:noeviction maxmemory:0 used_memory:101", false, false},
		{"maxmemory_policy:allkeys-lru maxmemory:100 used_memory:101 db0:keys=5,expires=0", false, false},
		{"maxmemory_policy:volatile-lru maxmemory:100 used_memory:101 db0:keys=5,expires=1", false, false},
		{"maxmemory_policy:volatile-lru maxmemory:100 used_memory:101 db0:keys=5,expires=0", false, true},
	} {
		if info := infoOf(c.fields); info.DiskError != c.disk || info.MemoryFull() != c.memory {
			t.Errorf("%s: disk error %t, memory full %t", c.fields, info.DiskError, info.MemoryFull())
		}
	}
}

func TestAbilitiesFollowTheRelease(t *testing.T) {
	for _, c := range []struct {
		fields                string
		atomic, clientAddress bool
	}{
		{"", false, false},
		{"redis_version:8.2.9", false, false},
		{"redis_version:8.4.0", true, false},
		{"redis_version:8.10.0", true, false},
		{"redis_version:10.0.0", true, false},
		{"valkey_version:8.4.0", false, false},
		{"valkey_version:9.0.0", true, true},
	} {
		if info := infoOf(c.fields); info.MovesAtomically() != c.atomic || info.HasClientAddress() != c.clientAddress {
			t.Errorf("%q: atomic %t, client address %t", c.fields, info.MovesAtomically(), info.HasClientAddress())
		}
	}
}
