package controller

import (
	"slices"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
)

func TestRetentionSparesWhatAnOperationHasJustAskedFor(t *testing.T) {
	scheme, err := Scheme()
	if err != nil {
		t.Fatal(err)
	}
	kube := fake.NewClientBuilder().WithScheme(scheme).WithObjects(&v1.Operation{
		Namespace: "shop", Name: "undo", Spec: v1.OperationSpec{Type: v1.OperationRestore, BackupName: "oldest"},
	}).Build()
	r := newReconciler(t.Context(), Options{}, engine.Driver{Kind: "Redis"}, Clients{Cache: kube, Live: kube}, nil)
	if names, err := r.backupsInUse(t.Context()); err != nil || !slices.Contains(names, "oldest") {
		t.Errorf("in use are %q, %v", names, err)
	}
}
