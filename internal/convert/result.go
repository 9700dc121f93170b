package convert

import (
	"bytes"
	"encoding/json"
	"fmt"

	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
)

// Verdict says in a word what became of a field.
type Verdict string

// The verdicts.
const (
	Dropped Verdict = "dropped"
	Guessed Verdict = "guessed"
	// Skipped is for whole objects.
	Skipped Verdict = "skipped"
	// Remark is for a note about no field.
	Remark Verdict = "note"
)

// Note is about some fields of a source.
type Note struct {
	Origin, Field, Message string
	Verdict                Verdict
}

// Text is the note without its origin and verdict.
func (n Note) Text() string {
	if n.Field == "" {
		return n.Message
	}
	return n.Field + ": " + n.Message
}

func (n Note) String() string { return fmt.Sprintf("%s: %s %s", n.Origin, n.Verdict, n.Text()) }

// Result is what the inputs became.
type Result struct {
	Clusters []v1.Cluster
	// Old has an entry for each Redis, RedisCluster and ZooKeeper among Clusters.
	Old   map[v1.Cluster]OldCluster
	Notes []Note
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
