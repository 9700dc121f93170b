package convert

import (
	"bytes"
	"encoding/json"
	"fmt"

	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
)

// Note is about one field of a source, which was dropped unless Guessed.
type Note struct {
	Origin, Field, Message string
	Guessed                bool
}

// Verdict says in a word what became of the field.
func (n Note) Verdict() string {
	if n.Guessed {
		return "guessed"
	}
	return "dropped"
}

func (n Note) String() string {
	return fmt.Sprintf("%s: %s %s: %s", n.Origin, n.Verdict(), n.Field, n.Message)
}

// Result is what the inputs became.
type Result struct {
	Clusters []v1.Cluster
	Notes    []Note
}

// YAML gives the manifests, separated by "---".
func (r *Result) YAML() ([]byte, error) {
	documents := make([][]byte, len(r.Clusters))
	for i, cluster := range r.Clusters {
		var err error
		if documents[i], err = yaml.Marshal(cluster); err != nil {
			return nil, err
		}
	}
	return bytes.Join(documents, []byte("---\n")), nil
}

// JSON gives the manifests as a v1 List.
func (r *Result) JSON() ([]byte, error) {
	text, err := json.MarshalIndent(struct {
		APIVersion string       `json:"apiVersion"`
		Kind       string       `json:"kind"`
		Items      []v1.Cluster `json:"items"`
	}{"v1", "List", append([]v1.Cluster{}, r.Clusters...)}, "", "  ")
	return append(text, '\n'), err
}
