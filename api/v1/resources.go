package v1

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Resources are a container's requests and limits.
type Resources struct {
	// Requests are what the scheduler reserves, such as {cpu: 0.5, memory: 1Gi}.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	// +kubebuilder:validation:MaxProperties=8
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`

	// Limits are what the container may use at most.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	// +kubebuilder:validation:MaxProperties=8
	// +optional
	Limits corev1.ResourceList `json:"limits,omitempty"`

	// Unreadable holds the JSON of each entry that is no quantity, by a path such as "limits.memory".
	// No schema takes both 0.5 and 500m, so these reach the operator, where one must not fail the decoding of all clusters.
	Unreadable map[string]string `json:"-"`
}

type writtenResources struct {
	Requests map[corev1.ResourceName]json.RawMessage `json:"requests,omitempty"`
	Limits   map[corev1.ResourceName]json.RawMessage `json:"limits,omitempty"`
}

// boundedQuantity keeps out exponents that would take minutes to parse.
var boundedQuantity = regexp.MustCompile(`^"?[0-9.]{1,30}([a-zA-Z]{1,2}|[eE][-+]?[0-9]{1,2})?"?$`)

// UnmarshalJSON fails only for what the schema refuses too.
func (r *Resources) UnmarshalJSON(text []byte) error {
	var written writtenResources
	err := json.Unmarshal(text, &written)
	*r = Resources{}
	r.Requests, r.Limits = r.read("requests.", written.Requests), r.read("limits.", written.Limits)
	return err
}

func (r *Resources) read(prefix string, written map[corev1.ResourceName]json.RawMessage) (list corev1.ResourceList) {
	for name, text := range written {
		var amount resource.Quantity
		if boundedQuantity.Match(text) && amount.UnmarshalJSON(text) == nil {
			list = with(list, name, amount)
		} else {
			r.Unreadable = with(r.Unreadable, prefix+string(name), string(text))
		}
	}
	return list
}

// MarshalJSON writes what is unreadable as it came.
func (r Resources) MarshalJSON() ([]byte, error) {
	write := func(prefix string, list corev1.ResourceList) (written map[corev1.ResourceName]json.RawMessage) {
		for name, amount := range list {
			written = with(written, name, json.RawMessage(strconv.Quote(amount.String())))
		}
		for path, text := range r.Unreadable {
			if name, found := strings.CutPrefix(path, prefix); found {
				written = with(written, corev1.ResourceName(name), json.RawMessage(text))
			}
		}
		return written
	}
	return json.Marshal(writtenResources{write("requests.", r.Requests), write("limits.", r.Limits)})
}

// WithDefaults reserves what is not named. The memory request equals the limit, so the pod is the last that a node evicts.
func (r Resources) WithDefaults(cpu, memory resource.Quantity) Resources {
	names := func(name corev1.ResourceName) bool {
		_, requested := r.Requests[name]
		_, limited := r.Limits[name]
		return requested || limited
	}
	full := *r.DeepCopy()
	if !names(corev1.ResourceCPU) {
		full.Requests = with(full.Requests, corev1.ResourceCPU, cpu)
	}
	if !names(corev1.ResourceMemory) {
		full.Requests, full.Limits = with(full.Requests, corev1.ResourceMemory, memory), with(full.Limits, corev1.ResourceMemory, memory)
	}
	return full
}

func with[Map ~map[Key]Value, Key comparable, Value any](entries Map, key Key, value Value) Map {
	if entries == nil {
		entries = Map{}
	}
	entries[key] = value
	return entries
}
