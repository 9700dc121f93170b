package lifecycle

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
)

// RecordFormat is the version of the stored Record.
const RecordFormat = 1

// Record holds the few facts that cannot be read back from a cluster. Each is written before the step
// that depends on it, and the record lives as long as the volumes.
type Record struct {
	Format    int    `json:"format"`
	ClusterID string `json:"clusterID"`
	// Owner is the UID of the object that the cluster belongs to now. It changes when the cluster is revived.
	Owner string `json:"owner,omitempty"`
	// Purging means that Owner was deleted under the policy Delete. It counts only in the ConfigMap with the UID PurgingIn, and not in a copy.
	Purging   bool   `json:"purging,omitempty"`
	PurgingIn string `json:"purgingIn,omitempty"`
	// Lineage is empty unless the cluster began as a copy of another, whose ClusterID it shares.
	Lineage string `json:"lineage,omitempty"`
	// Serial rises with each change that a plan makes. No member's memo has a higher one, unless this record is outdated.
	Serial int64 `json:"serial,omitempty"`
	// Spec is the last one that was accepted. Healing goes on under it while a newer one is refused.
	Spec json.RawMessage `json:"spec,omitempty"`
	// Bootstrapped means that the cluster may hold data, so it is never formed anew.
	Bootstrapped bool `json:"bootstrapped,omitempty"`
	// Stopped means that the groups are to have no pods.
	Stopped bool `json:"stopped,omitempty"`
	// Groups is the present shape. StatefulSets follow it, not the spec.
	Groups []Group `json:"groups,omitempty"`
	// Removing holds the members that Drover has taken out of Groups and whose remains still exist, with the UIDs of their claims.
	Removing map[string]string `json:"removing,omitempty"`
	// Pods holds the inputs of each revision that a group or a pod uses.
	Pods map[string]PodInputs `json:"pods,omitempty"`
	// Ran is the highest release that has run.
	Ran Release `json:"ran,omitzero"`
	// Operations holds, for each one that has begun, what it acts on: a value by member's name.
	Operations map[string]map[string]string `json:"operations,omitempty"`
	// AcceptedLoss is the token of the last loss that a person accepted.
	AcceptedLoss string `json:"acceptedLoss,omitempty"`
	// Restore is set until a restore has ended, and RestoredFrom then names the backup.
	Restore      *Restoring `json:"restore,omitempty"`
	RestoredFrom string     `json:"restoredFrom,omitempty"`
	// RestoredAt is the Unix second of a restore to a point in time.
	RestoredAt int64 `json:"restoredAt,omitempty"`
	// Timeline is set while logs are streamed.
	Timeline *Timeline `json:"timeline,omitempty"`
	// Following is set once a cluster has begun to copy a source, and stays.
	Following *Following `json:"following,omitempty"`
	// TLS is zero for an engine that cannot turn it on or off.
	TLS TLSRecord `json:"tls,omitzero"`
	// ScheduledAt, in Unix seconds, is how far the schedule for backups has been served.
	ScheduledAt int64 `json:"scheduledAt,omitempty"`
	// Domain and Images are the operator's settings, so that the kubectl plugin reads a spec as the operator does.
	Domain string            `json:"domain,omitempty"`
	Images map[string]string `json:"images,omitempty"`
	// Engine has a type of the engine's own.
	Engine json.RawMessage `json:"engine,omitempty"`
}

// Group is a shard or node set as it is now.
type Group struct {
	Name     string `json:"name"`
	Members  int    `json:"members"`
	Revision string `json:"revision"`
	// Ephemeral is kept for a group that differs from the rest, since the spec no longer tells once it is being removed.
	Ephemeral bool `json:"ephemeral,omitempty"`
	// Crowded means that members share a node, or that one has found none of its own.
	Crowded bool    `json:"crowded,omitempty"`
	Volumes Volumes `json:"volumes,omitzero"`
	Move    Move    `json:"move,omitzero"`
}

// PodInputs are all that a user says about a pod. Only a change to them makes a pod outdated,
// so a new version of Drover restarts nothing.
type PodInputs struct {
	Release   Release         `json:"release"`
	Image     string          `json:"image"`
	Resources v1.Resources    `json:"resources,omitzero"`
	Template  json.RawMessage `json:"template,omitempty"`
	// GroupTemplate is merged after Template.
	GroupTemplate json.RawMessage `json:"groupTemplate,omitempty"`
	// Secrets are mounted for the engine.
	Secrets []string `json:"secrets,omitempty"`
	// BackupClaim and RestoreClaim hold backups.
	BackupClaim  string `json:"backupClaim,omitempty"`
	RestoreClaim string `json:"restoreClaim,omitempty"`
}

// Revision identifies the inputs. A new field must leave it unchanged while that field is unset.
func (p *PodInputs) Revision() string {
	text, err := json.Marshal(p)
	if err != nil {
		text = p.Template // Only a template that is not JSON gets here, and no such spec is accepted.
	}
	return Token(string(text))
}

// Token derives a short, stable word from parts.
func Token(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return "t" + hex.EncodeToString(sum[:5]) // The letter keeps YAML from reading it as a number.
}

// ParseRecord reads a stored record.
func ParseRecord(text string) (Record, error) {
	var record Record
	if err := json.Unmarshal([]byte(text), &record); err != nil {
		return Record{}, fmt.Errorf("it is damaged: %w", err)
	}
	if record.Format != RecordFormat {
		return Record{}, fmt.Errorf("it has format %d, and this version of Drover reads only %d", record.Format, RecordFormat)
	}
	return record, nil
}

// Encode returns the stored form. It keeps the fields of the earlier one that this version of Drover does not know.
func (r *Record) Encode(earlier string) (string, error) {
	text, err := json.Marshal(r)
	return string(carryUnknown[Record]([]byte(earlier), text)), err
}

// Recall reads the engine's part of the record into memory, which stays as it is when there is none.
func Recall[Memory any](record *Record, memory *Memory) error {
	if record.Engine == nil {
		return nil
	}
	if err := json.Unmarshal(record.Engine, memory); err != nil {
		return fmt.Errorf("the record is damaged: %w", err)
	}
	return nil
}

// Remember replaces the engine's part of the record.
func Remember[Memory any](record *Record, memory *Memory) {
	text, err := json.Marshal(memory)
	if err != nil {
		panic(err) // Memory is plain data, which always encodes.
	}
	record.Engine = carryUnknown[Memory](record.Engine, text)
}

// Group returns the group of that name; one with no members if there is none.
func (r *Record) Group(name string) Group {
	for _, group := range r.Groups {
		if group.Name == name {
			return group
		}
	}
	return Group{Name: name}
}

// SetGroup adds or replaces a group.
func (r *Record) SetGroup(group Group) {
	if at := slices.IndexFunc(r.Groups, func(g Group) bool { return g.Name == group.Name }); at >= 0 {
		r.Groups[at] = group
	} else {
		r.Groups = append(r.Groups, group)
	}
}

// UsePod keeps inputs in the record and returns their revision.
func (r *Record) UsePod(inputs PodInputs) string {
	if r.Pods == nil {
		r.Pods = map[string]PodInputs{}
	}
	revision := inputs.Revision()
	if _, known := r.Pods[revision]; !known {
		r.Pods[revision] = inputs
	}
	return revision
}

// Clone returns a copy whose groups and maps can be changed freely. Their values are only ever replaced.
func (r *Record) Clone() Record {
	clone := *r
	clone.Groups, clone.Pods, clone.Operations = slices.Clone(r.Groups), maps.Clone(r.Pods), maps.Clone(r.Operations)
	clone.Removing = maps.Clone(r.Removing)
	return clone
}

// Equal reports whether both records say the same.
func (r *Record) Equal(other *Record) bool { return reflect.DeepEqual(r, other) }

// tidy drops what nothing refers to, and gives empty collections the form that they have when read back.
func (r *Record) tidy(members []*Member) {
	maps.DeleteFunc(r.Pods, func(revision string, _ PodInputs) bool {
		return !slices.ContainsFunc(r.Groups, func(g Group) bool { return g.Revision == revision }) &&
			!slices.ContainsFunc(members, func(m *Member) bool { return m.Pod != nil && m.Pod.Revision == revision })
	})
	if len(r.Removing) == 0 {
		r.Removing = nil
	}
	if len(r.Operations) == 0 {
		r.Operations = nil
	}
}
