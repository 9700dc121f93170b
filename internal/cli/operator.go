package cli

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// operatorNamespace is where Drover usually is, for a caller who may not look everywhere.
const operatorNamespace = "drover-system"

// lease returns the operator's, or nil if there is none.
func (c *connection) lease(ctx context.Context) (*coordinationv1.Lease, error) {
	var leases coordinationv1.LeaseList
	err := c.kube.List(ctx, &leases, client.MatchingFields{"metadata.name": "drover"})
	if apierrors.IsForbidden(err) {
		leases.Items = make([]coordinationv1.Lease, 1)
		err = c.kube.Get(ctx, client.ObjectKey{Namespace: operatorNamespace, Name: "drover"}, &leases.Items[0])
	}
	if err != nil || len(leases.Items) == 0 {
		return nil, err
	}
	return &leases.Items[0], nil
}

// operatorAbsence says why status may be stale, or nothing.
func (c *connection) operatorAbsence(ctx context.Context) string {
	// The margin is for this machine's clock.
	const margin, consequence = 5 * time.Second, "status may be stale, and nothing is being healed"
	switch lease, err := c.lease(ctx); {
	case err != nil:
		return fmt.Sprintf("cannot tell whether an operator runs: %v", err)
	case lease == nil || lease.Spec.HolderIdentity == nil || *lease.Spec.HolderIdentity == "" || lease.Spec.RenewTime == nil || lease.Spec.LeaseDurationSeconds == nil:
		return "no operator holds the lease, so " + consequence
	case time.Since(lease.Spec.RenewTime.Time) > time.Duration(*lease.Spec.LeaseDurationSeconds)*time.Second+margin:
		return fmt.Sprintf("no operator holds the lease since %s, so %s", lease.Spec.RenewTime.Local().Format(time.DateTime), consequence)
	}
	return ""
}

func (p *plugin) operatorPods(ctx context.Context) ([]corev1.Pod, error) {
	var pods corev1.PodList
	ours := client.MatchingLabels{"app.kubernetes.io/name": "drover"}
	err := p.kube.List(ctx, &pods, ours)
	if apierrors.IsForbidden(err) {
		err = p.kube.List(ctx, &pods, ours, client.InNamespace(operatorNamespace))
	}
	return pods.Items, err
}
