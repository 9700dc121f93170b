package controller

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	appsv1 "k8s.io/api/apps/v1"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
)

// A tool such as Velero copies objects with their data and annotations, but with new UIDs and no status.
// So an object that names its own UID can tell whether it is the original.

// +kubebuilder:rbac:groups=drover.dev,resources=operations;databackups,verbs=patch

const (
	// originalAnnotation, on an Operation or a DataBackup, and originalKey, in the keys Secret, hold the object's own UID.
	originalAnnotation = "drover.dev/original-uid"
	originalKey        = "original-uid"
)

// copied reports whether a request has been seen before under another UID.
func copied(request client.Object) bool {
	original := request.GetAnnotations()[originalAnnotation]
	return original != "" && original != string(request.GetUID())
}

func (w *writer) markOriginal(ctx context.Context, request client.Object) error {
	if request.GetAnnotations()[originalAnnotation] != "" {
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%[1]q,"annotations":{%[2]q:%[1]q}}}`, request.GetUID(), originalAnnotation)
	return client.IgnoreNotFound(w.kube.Patch(ctx, request.DeepCopyObject().(client.Object), client.RawPatch(types.MergePatchType, patch)))
}

// settleKey gives a cluster its key, and a copy one of its own, so that it can neither reach nor pass for the original.
// It comes before any StatefulSet is made.
func (o *observer) settleKey(ctx context.Context, keys *corev1.Secret, wanted map[string][]byte, found *objects) error {
	record, key := &o.record.Record, channel.Key(wanted[protocol.KeyEntry])
	isCopy, err := o.isCopy(ctx, keys, found)
	switch {
	case err != nil:
		return err
	case isCopy:
		record.Lineage, record.Engine, record.AcceptedLoss, record.Operations = strings.ToLower(rand.Text()), nil, "", nil
		if record.Restore != nil {
			record.Bootstrapped = false
		}
		key = channel.NewKey(record.Lineage)
		o.news = append(o.news, news{corev1.EventTypeNormal, "AdoptCopy", "this cluster was copied or restored, and gets an identity of its own"})
	case len(key) == 0:
		key = channel.NewKey(record.Lineage)
	default:
		record.Lineage = key.Lineage()
	}
	wanted[protocol.KeyEntry], wanted[protocol.FingerprintEntry], wanted[originalKey] = key, []byte(key.Fingerprint()), []byte(keys.UID)
	return nil
}

// isCopy is false for a cluster whose keys were deleted or put back while it ran.
func (o *observer) isCopy(ctx context.Context, keys *corev1.Secret, found *objects) (bool, error) {
	original, marked := keys.Data[originalKey]
	switch {
	case keys.UID == "" && !o.record.Bootstrapped:
		return false, nil
	case marked && (len(original) == 0 || string(original) == string(keys.UID)): // It is empty just after the Secret is made.
		return false, nil
	}
	for _, cached := range found.sets {
		var set appsv1.StatefulSet
		if err := o.live.Get(ctx, client.ObjectKeyFromObject(cached), &set); err != nil {
			return false, err
		}
		// A set that was orphaned here, and not copied, may still name this namespace.
		madeHere := func(container corev1.Container) bool {
			return slices.Contains(container.Env, corev1.EnvVar{Name: protocol.EnvNamespace, Value: o.site.Namespace})
		}
		if metav1.IsControlledBy(&set, o.cluster) || !marked && slices.ContainsFunc(set.Spec.Template.Spec.Containers, madeHere) {
			return false, nil
		}
	}
	return true, nil
}

// backupID marks the cluster's backups, which a copy must not take for its own.
func (o *observer) backupID() string {
	return cmp.Or(o.record.Lineage, o.record.ClusterID, o.site.ClusterID)
}
