package member

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"drover.dev/drover/internal/agent"
)

// A measure maps the path of a number in a reply to the name that elasticsearch_exporter gives it. A * becomes the value of label.
type measure struct{ path, name, label string }

var healthMeasures = []measure{
	{path: "number_of_nodes"}, {path: "number_of_data_nodes"}, {path: "active_primary_shards"}, {path: "active_shards"}, {path: "relocating_shards"},
	{path: "initializing_shards"}, {path: "unassigned_shards"}, {path: "delayed_unassigned_shards"}, {path: "number_of_pending_tasks"},
}

var nodeMeasures = []measure{
	{"indices.docs.count", "indices_docs", ""},
	{"indices.docs.deleted", "indices_docs_deleted", ""},
	{"indices.store.size_in_bytes", "indices_store_size_bytes", ""},
	{"indices.indexing.index_total", "indices_indexing_index_total", ""},
	{"indices.indexing.index_time_in_millis", "indices_indexing_index_time_seconds_total", ""},
	{"indices.search.query_total", "indices_search_query_total", ""},
	{"indices.search.query_time_in_millis", "indices_search_query_time_seconds", ""},
	{"indices.search.fetch_total", "indices_search_fetch_total", ""},
	{"indices.search.fetch_time_in_millis", "indices_search_fetch_time_seconds", ""},
	{"indices.get.total", "indices_get_total", ""},
	{"indices.merges.total", "indices_merges_total", ""},
	{"indices.merges.total_time_in_millis", "indices_merges_total_time_seconds_total", ""},
	{"indices.refresh.total", "indices_refresh_total", ""},
	{"indices.flush.total", "indices_flush_total", ""},
	{"indices.segments.count", "indices_segments_count", ""},
	{"indices.translog.operations", "indices_translog_operations", ""},
	{"indices.translog.size_in_bytes", "indices_translog_size_in_bytes", ""},
	{"indices.fielddata.memory_size_in_bytes", "indices_fielddata_memory_size_bytes", ""},
	{"indices.query_cache.memory_size_in_bytes", "indices_query_cache_memory_size_bytes", ""},
	{"jvm.mem.*_used_in_bytes", "jvm_memory_used_bytes", "area"},
	{"jvm.mem.*_committed_in_bytes", "jvm_memory_committed_bytes", "area"},
	{"jvm.mem.*_max_in_bytes", "jvm_memory_max_bytes", "area"},
	{"jvm.gc.collectors.*.collection_count", "jvm_gc_collection_seconds_count", "gc"},
	{"jvm.gc.collectors.*.collection_time_in_millis", "jvm_gc_collection_seconds_sum", "gc"},
	{"thread_pool.*.active", "thread_pool_active_count", "type"},
	{"thread_pool.*.queue", "thread_pool_queue_count", "type"},
	{"thread_pool.*.rejected", "thread_pool_rejected_count", "type"},
	{"thread_pool.*.completed", "thread_pool_completed_count", "type"},
	{"breakers.*.tripped", "breakers_tripped", "breaker"},
	{"breakers.*.estimated_size_in_bytes", "breakers_estimated_size_bytes", "breaker"},
	{"breakers.*.limit_size_in_bytes", "breakers_limit_size_bytes", "breaker"},
	{"process.cpu.percent", "process_cpu_percent", ""},
	{"process.open_file_descriptors", "process_open_files_count", ""},
	{"os.cpu.load_average.1m", "os_load1", ""},
	{"os.cpu.load_average.5m", "os_load5", ""},
	{"os.cpu.load_average.15m", "os_load15", ""},
	{"fs.total.total_in_bytes", "filesystem_data_size_bytes", ""},
	{"fs.total.available_in_bytes", "filesystem_data_available_bytes", ""},
	{"transport.rx_size_in_bytes", "transport_rx_size_bytes_total", ""},
	{"transport.tx_size_in_bytes", "transport_tx_size_bytes_total", ""},
}

// Collector gives this node's statistics, and on the elected master the cluster's health, so that each series exists once.
func (m *Member) Collector() prometheus.Collector {
	return agent.Samples(func(ctx context.Context, emit agent.Emit) {
		m.mu.Lock()
		run, self := m.run, m.identity.NodeID
		m.mu.Unlock()
		if run == nil {
			emit("elasticsearch_node_stats_up", 0)
			return
		}
		stats, err := get[struct {
			Cluster string `json:"cluster_name"`
			Nodes   map[string]json.RawMessage
		}](ctx, run.api, "/_nodes/_local/stats/indices,jvm,thread_pool,breaker,process,os,fs,transport")
		emit("elasticsearch_node_stats_up", agent.OneIf(err == nil))
		for _, own := range stats.Nodes {
			emitMeasures(emit, "elasticsearch_", nodeMeasures, own, "cluster", stats.Cluster, "name", m.host.Name, "host", m.host.IP)
		}
		if state, err := run.api.localState(ctx); err != nil || state.master() != self {
			return
		}
		var health struct{ Status string }
		if reply, err := get[json.RawMessage](ctx, run.api, "/_cluster/health?local=true"); err == nil && json.Unmarshal(reply, &health) == nil {
			emitMeasures(emit, "elasticsearch_cluster_health_", healthMeasures, reply, "cluster", stats.Cluster)
			for _, colour := range []string{"green", "yellow", "red"} {
				emit("elasticsearch_cluster_health_status", agent.OneIf(health.Status == colour), "cluster", stats.Cluster, "color", colour)
			}
		}
	})
}

func emitMeasures(emit agent.Emit, prefix string, measures []measure, reply json.RawMessage, labels ...string) {
	walkNumbers(reply, "", func(path string, value float64) {
		if strings.HasSuffix(path, "_in_millis") {
			value /= 1000
		}
		for _, known := range measures {
			before, after, varies := strings.Cut(known.path, "*")
			middle, begins := strings.CutPrefix(path, before)
			middle, ends := strings.CutSuffix(middle, after)
			switch {
			case !varies && path == known.path:
				emit(prefix+cmp.Or(known.name, known.path), value, labels...)
			case varies && begins && ends && !strings.Contains(middle, "."):
				emit(prefix+known.name, value, slices.Concat(labels, []string{known.label, strings.Replace(middle, "non_heap", "non-heap", 1)})...)
			}
		}
	})
}

func walkNumbers(text json.RawMessage, path string, visit func(path string, value float64)) {
	var fields map[string]json.RawMessage
	if value, err := strconv.ParseFloat(string(text), 64); err == nil {
		visit(path[1:], value)
	} else if json.Unmarshal(text, &fields) == nil {
		for name, field := range fields {
			walkNumbers(field, path+"."+name, visit)
		}
	}
}
