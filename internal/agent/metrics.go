package agent

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// ScrapeTimeout is how long an engine gets to answer a scrape.
const ScrapeTimeout = 5 * time.Second

// Measured is a Member whose engine has metrics.
type Measured interface {
	// Collector is called at the first scrape, so that a member which nobody scrapes pays nothing.
	Collector() prometheus.Collector
}

// Emit takes one sample. Labels are names and values in turn. A name that ends in _total is a counter's.
type Emit func(name string, value float64, labels ...string)

// Samples is a collector whose metrics are known only as it runs.
type Samples func(ctx context.Context, emit Emit)

// Describe describes nothing, which makes this an unchecked collector.
func (Samples) Describe(chan<- *prometheus.Desc) {}

// Collect leaves out a sample whose name is not valid.
func (s Samples) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), ScrapeTimeout)
	defer cancel()
	s(ctx, func(name string, value float64, labels ...string) {
		kind, pairs := prometheus.GaugeValue, prometheus.Labels{}
		if strings.HasSuffix(name, "_total") {
			kind = prometheus.CounterValue
		}
		for i := 0; i+1 < len(labels); i += 2 {
			pairs[labels[i]] = labels[i+1]
		}
		if metric, err := prometheus.NewConstMetric(prometheus.NewDesc(name, strings.ReplaceAll(name, "_", " "), nil, pairs), kind, value); err == nil {
			metrics <- metric
		}
	})
}

// OneIf is a truth as a sample's value.
func OneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func metricsHandler(host Host, member Member) http.Handler {
	handler := sync.OnceValue(func() http.Handler {
		registry := prometheus.NewRegistry()
		registry.MustRegister(Samples(func(_ context.Context, emit Emit) {
			disk := diskOf(host.DataDir)
			emit("drover_member_ready", OneIf(member.Ready() == nil))
			emit("drover_volume_size_bytes", float64(disk.Total))
			emit("drover_volume_free_bytes", float64(disk.Free))
		}))
		if measured, has := member.(Measured); has {
			registry.MustRegister(measured.Collector())
		}
		// Anyone may ask, so few may at once. Compression would take more memory than all the rest of the agent.
		return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: 3, DisableCompression: true})
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) })
}
