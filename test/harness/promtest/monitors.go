package promtest

import (
	"context"
	"fmt"
	"net"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"
)

// Monitor is the part of a PodMonitor that the chart uses.
type Monitor struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta
	Spec     struct {
		NamespaceSelector   struct{ Any bool }
		Selector            metav1.LabelSelector
		PodMetricsEndpoints [1]struct {
			Port, Interval string
			HonorLabels    bool
			Relabelings    []struct {
				Action, TargetLabel, Replacement string
				SourceLabels                     []string
			}
		}
	}
}

// ParseMonitors refuses a field that Monitor lacks, since the scrapes would then differ from the chart's.
func ParseMonitors(manifests string) ([]Monitor, error) {
	var monitors []Monitor
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		var monitor Monitor
		if err := yaml.UnmarshalStrict([]byte(document), &monitor); err != nil {
			return nil, fmt.Errorf("reading a PodMonitor: %w", err)
		}
		monitors = append(monitors, monitor)
	}
	return monitors, nil
}

type relabeling struct {
	Action       string   `json:"action"`
	SourceLabels []string `json:"source_labels,omitempty"`
	TargetLabel  string   `json:"target_label"`
	Replacement  string   `json:"replacement,omitempty"`
}

type fileDiscovery struct {
	Files []string `json:"files"`
}

type job struct {
	Name        string          `json:"job_name"`
	HonorLabels bool            `json:"honor_labels"`
	Interval    string          `json:"scrape_interval"`
	Discovery   []fileDiscovery `json:"file_sd_configs"`
	Relabelings []relabeling    `json:"relabel_configs"`
}

func (m *Monitor) job(targetsFile string) job {
	endpoint := m.Spec.PodMetricsEndpoints[0]
	j := job{
		Name: m.Metadata.Namespace + "/" + m.Metadata.Name, HonorLabels: endpoint.HonorLabels, Interval: endpoint.Interval,
		Discovery: []fileDiscovery{{[]string{targetsFile}}},
	}
	for _, rule := range endpoint.Relabelings {
		j.Relabelings = append(j.Relabelings, relabeling{rule.Action, rule.SourceLabels, rule.TargetLabel, rule.Replacement})
	}
	return j
}

type target struct {
	Addresses []string          `json:"targets"`
	Labels    map[string]string `json:"labels"`
}

var notInLabel = regexp.MustCompile(`[^a-zA-Z0-9_]`)

// targets stands in for kubernetes_sd, which Debian builds Prometheus without, and adds the Prometheus Operator's labels.
func (m *Monitor) targets(ctx context.Context, kube kubernetes.Interface) ([]target, error) {
	namespace := m.Metadata.Namespace
	if m.Spec.NamespaceSelector.Any {
		namespace = metav1.NamespaceAll
	}
	pods, err := kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(&m.Spec.Selector)})
	if err != nil {
		return nil, err
	}
	targets := []target{}
	for _, pod := range pods.Items {
		for _, container := range pod.Spec.Containers {
			for _, port := range container.Ports {
				if port.Name != m.Spec.PodMetricsEndpoints[0].Port || pod.Status.PodIP == "" {
					continue
				}
				labels := map[string]string{"namespace": pod.Namespace, "pod": pod.Name, "container": container.Name}
				for name, value := range pod.Labels {
					labels["__meta_kubernetes_pod_label_"+notInLabel.ReplaceAllString(name, "_")] = value
				}
				targets = append(targets, target{[]string{net.JoinHostPort(pod.Status.PodIP, fmt.Sprint(port.ContainerPort))}, labels})
			}
		}
	}
	return targets, nil
}
