package controller

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

var (
	registry = promauto.With(metrics.Registry)

	conditionGauge    = clusterGauge("condition", "Whether a condition of a cluster is true.", "condition")
	reasonGauge       = clusterGauge("reason", "1 for the present reason of a cluster's condition Ready.", "reason")
	adviceGauge       = clusterGauge("advice", "1 for each reason in a cluster's advice.", "reason")
	membersGauge      = clusterGauge("members", "Members of a cluster, by whether they are ready.", "ready")
	lastBackupGauge   = clusterGauge("last_backup_timestamp_seconds", "When the last good backup of a cluster began.")
	backupFailedGauge = clusterGauge("backup_failed", "Whether the latest backup of a cluster has failed.")

	// Steps are counted by kind and not by cluster, which would make many series in a large fleet.
	stepsCounter = registry.NewCounterVec(prometheus.CounterOpts{Name: "drover_steps_total", Help: "Steps and jobs that have ended."},
		[]string{"kind", "reason", "result"})
	stepSeconds = registry.NewHistogramVec(prometheus.HistogramOpts{
		Name: "drover_step_duration_seconds", Help: "How long steps and jobs took.", Buckets: prometheus.ExponentialBuckets(0.01, 4, 10),
	}, []string{"kind", "reason"})
	passSeconds = registry.NewHistogramVec(prometheus.HistogramOpts{
		Name: "drover_pass_duration_seconds", Help: "How long passes took.", Buckets: prometheus.ExponentialBuckets(0.005, 3, 8),
	}, []string{"kind"})
	movedBytes = registry.NewCounterVec(prometheus.CounterOpts{Name: "drover_moved_bytes_total", Help: "Estimated bytes that steps have moved between members."},
		[]string{"kind"})
	movedParts = registry.NewCounterVec(prometheus.CounterOpts{Name: "drover_moved_parts_total", Help: "Slots and shards that steps have moved between members."},
		[]string{"kind"})
)

func clusterGauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return registry.NewGaugeVec(prometheus.GaugeOpts{Name: "drover_cluster_" + name, Help: help}, append([]string{"kind", "namespace", "name"}, labels...))
}

// measureStatus shows a status, whether or not it has to be written.
func (p *pass) measureStatus(status *v1.ClusterStatus) {
	labels := func(more ...string) []string {
		return append([]string{p.site.Kind, p.site.Namespace, p.site.Name}, more...)
	}
	for _, condition := range status.Conditions {
		conditionGauge.WithLabelValues(labels(condition.Type)...).Set(map[metav1.ConditionStatus]float64{metav1.ConditionTrue: 1}[condition.Status])
	}
	if reason := meta.FindStatusCondition(status.Conditions, v1.Ready).Reason; reason != p.measuredReason {
		reasonGauge.DeleteLabelValues(labels(p.measuredReason)...)
		reasonGauge.WithLabelValues(labels(reason)...).Set(1)
		p.measuredReason = reason
	}
	if !slices.Equal(status.Advice, p.measuredAdvice) {
		for _, advice := range p.measuredAdvice {
			adviceGauge.DeleteLabelValues(labels(advice.Reason)...)
		}
		for _, advice := range status.Advice {
			adviceGauge.WithLabelValues(labels(advice.Reason)...).Set(1)
		}
		p.measuredAdvice = status.Advice
	}
	membersGauge.WithLabelValues(labels("true")...).Set(float64(status.ReadyMembers))
	membersGauge.WithLabelValues(labels("false")...).Set(float64(len(status.Members) - int(status.ReadyMembers)))
	if status.Backup != nil && status.Backup.LastTime != nil {
		lastBackupGauge.WithLabelValues(labels()...).Set(float64(status.Backup.LastTime.Unix()))
	} else {
		lastBackupGauge.DeleteLabelValues(labels()...)
	}
	if status.Backup != nil {
		backupFailedGauge.WithLabelValues(labels()...).Set(map[bool]float64{true: 1}[status.Backup.Failure != ""])
	} else {
		backupFailedGauge.DeleteLabelValues(labels()...)
	}
}

func (r *reconciler) dropMeasures(name types.NamespacedName) {
	for _, gauge := range []*prometheus.GaugeVec{conditionGauge, reasonGauge, adviceGauge, membersGauge, lastBackupGauge, backupFailedGauge} {
		gauge.DeletePartialMatch(prometheus.Labels{"kind": r.driver.Kind, "namespace": name.Namespace, "name": name.Name})
	}
}

// metricsOf is the Monitor of a kind.
type metricsOf string

func (metricsOf) Planned(v1.Cluster, *lifecycle.Snapshot, *lifecycle.Plan) {}

func (m metricsOf) Run(about lifecycle.About, run func() error) error {
	kind, began := string(m), time.Now()
	err, result := run(), "succeeded"
	if err != nil {
		about.Moves, result = lifecycle.Moves{}, "failed"
	}
	stepsCounter.WithLabelValues(kind, about.Reason, result).Inc()
	stepSeconds.WithLabelValues(kind, about.Reason).Observe(time.Since(began).Seconds())
	movedBytes.WithLabelValues(kind).Add(float64(about.Moves.Bytes))
	movedParts.WithLabelValues(kind).Add(float64(about.Moves.Count))
	return err
}
