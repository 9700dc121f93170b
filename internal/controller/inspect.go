package controller

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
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
	// Couriers are the members or mounters that can reach a store.
	Couriers []Courier
}

// Inspect observes and decides, with the caller's own rights. The cluster need not exist. Operations and backups are left out.
// The driver's images serve where no operator has noted its own in the record.
func Inspect(ctx context.Context, kube client.Reader, driver engine.Driver, cluster v1.Cluster, dial channel.Dialer) (*Inspection, error) {
	from := &reader{driver: driver, cache: uncached{kube}, live: uncached{kube}, poke: func(types.NamespacedName) {}}
	from.Network, from.Agent.Image = channel.TCP{Dialer: dial}, "drover" // Any name does for checking a pod template.
	o := from.observerOf(cluster, newState(cluster.GetUID()))
	o.patience = farTimeout
	defer o.close()

	look, err := o.inspect(ctx)
	if finding := findingOf(err); err != nil && finding.Reason != v1.ReasonStepFailed {
		return &Inspection{Refusal: &finding}, nil
	}
	return look, err
}

func (o *observer) inspect(ctx context.Context) (*Inspection, error) {
	if err := o.loadRecord(ctx); err != nil {
		return nil, err
	}
	o.Images, o.Domain = maps.Clone(o.driver.Images), cmp.Or(o.record.Domain, "cluster.local")
	maps.Copy(o.Images, o.record.Images)
	o.site.Domain = o.Domain
	found, err := o.prepare(ctx, true)
	if err != nil {
		return nil, err
	}
	decided, err := o.decide(ctx, found, lifecycle.Snapshot{})
	if err != nil {
		return nil, err
	}
	look := &Inspection{Snapshot: decided.snapshot, Reading: decided.reading, Plan: decided.plan}
	if o.spec != o.specs.offered {
		look.Refusal = &o.findings[0]
	}
	for _, m := range slices.Concat(look.Snapshot.Members, o.askMounters(ctx, readyMounters(found), nil)) {
		if m.Agent != nil && m.Agent.Backups {
			look.Couriers = append(look.Couriers, o.courier(m))
		}
	}
	return look, nil
}

// uncached stands in for the operator's cache.
type uncached struct{ client.Reader }

// Get shows a node that the caller may not read as a healthy one in no zone.
func (r uncached) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	err := r.Reader.Get(ctx, key, object, options...)
	if node, isNode := object.(*corev1.Node); isNode && apierrors.IsForbidden(err) {
		node.Name, err = key.Name, nil
	}
	return err
}

// List selects by a label where the cache has an index.
func (r uncached) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	for i, option := range options {
		if fields, indexed := option.(client.MatchingFields); indexed {
			options[i] = client.MatchingLabels{v1.LabelClusterID: fields[byClusterID]}
		}
	}
	return r.Reader.List(ctx, list, options...)
}
