package controller

import (
	"cmp"
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/lifecycle"
)

// farTimeout is how long an agent may take to answer through the API server.
const farTimeout = 8 * time.Second

// Inspection is one look at a cluster by someone other than the operator.
type Inspection struct {
	// Refusal is why the spec would not be accepted. The rest is then that of the last accepted one, or nil.
	Refusal  *lifecycle.Finding
	Snapshot *lifecycle.Snapshot
	Reading  engine.Reading
	Plan     *lifecycle.Plan
	// Couriers are the members that can reach a store.
	Couriers []Courier
}

// Inspect makes a pass as far as the plan, with the caller's own rights, and changes nothing. The cluster need not exist.
// Images serve where no operator has noted its own in the record.
func Inspect(ctx context.Context, kube client.Client, driver engine.Driver, cluster v1.Cluster, images engine.Images, dial channel.Dialer) (*Inspection, error) {
	name, reader := client.ObjectKeyFromObject(cluster), readOnly{kube}
	r := &reconciler{driver: driver, cache: reader, live: reader, events: &record.FakeRecorder{}, poke: func(types.NamespacedName) {}, lifetime: ctx, states: map[types.NamespacedName]*state{}}
	p := &pass{reconciler: r, state: r.stateOf(name, cluster.GetUID()), cluster: cluster, site: engine.Site{Owner: r.ownerOf(name)}}
	p.site.UID, r.Network, p.patience = cluster.GetUID(), channel.TCP{Dialer: dial}, farTimeout
	defer p.close()

	look := &Inspection{}
	err := p.loadRecord(ctx)
	r.Images, r.Domain = maps.Clone(images), cmp.Or(p.record.Domain, "cluster.local")
	maps.Copy(r.Images, p.record.Images)
	p.site.Domain, r.Agent.Image = r.Domain, "drover" // Any name does for checking a pod template.
	var found *objects
	if err == nil {
		found, err = p.list(ctx, true)
	}
	if err == nil {
		found, err = p.accountFor(ctx, found)
	}
	if err == nil {
		err = p.accept(ctx, found)
	}
	if err == nil {
		if len(p.findings) > 0 && p.spec != p.specs.offered {
			look.Refusal = &p.findings[0]
		}
		err = p.loadKeys(ctx, found)
	}
	if err == nil {
		look.Snapshot, look.Reading, look.Plan, err = p.decide(ctx, found)
	}
	for i := 0; err == nil && i < len(look.Snapshot.Members); i++ {
		if m := look.Snapshot.Members[i]; m.Agent != nil && m.Agent.Backups {
			look.Couriers = append(look.Couriers, p.courier(m))
		}
	}
	if finding := findingOf(err); err != nil && finding.Reason != v1.ReasonStepFailed {
		return &Inspection{Refusal: &finding}, nil
	}
	return look, err
}

// readOnly stands in for the operator's cache. It drops every write.
type readOnly struct{ client.Client }

func (readOnly) Create(context.Context, client.Object, ...client.CreateOption) error { return nil }
func (readOnly) Update(context.Context, client.Object, ...client.UpdateOption) error { return nil }
func (readOnly) Delete(context.Context, client.Object, ...client.DeleteOption) error { return nil }

func (readOnly) Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error {
	return nil
}

// Get shows a node that the caller may not read as a healthy one in no zone.
func (r readOnly) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	err := r.Client.Get(ctx, key, object, options...)
	if node, isNode := object.(*corev1.Node); isNode && apierrors.IsForbidden(err) {
		node.Name, err = key.Name, nil
	}
	return err
}

// List does without the cache's indexes. It lists no Operations, whose steps are no part of a change of the spec.
func (r readOnly) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	for i, option := range options {
		switch fields, _ := option.(client.MatchingFields); {
		case fields[byTarget] != "":
			return nil
		case fields[byClusterID] != "":
			options[i] = client.MatchingLabels{v1.LabelClusterID: fields[byClusterID]}
		}
	}
	return r.Client.List(ctx, list, options...)
}
