//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
)

func TestDeletion(t *testing.T) {
	t.Parallel()
	c := redistest.Start(t, redistest.Spec{Shards: 3, Members: 2})

	c.Step(t, "Retain revives with another shard count", func(t *testing.T) {
		before, password := c.Settle(t), c.Password(t)
		harness.Must(t, c.TryDelete())
		awaitNone(t, c.Namespace, "pods,statefulsets,services")
		expectEqual(t, "the number of claims", len(c.Namespace.Claims(t)), 6)

		c.Create(t, redistest.Spec{Shards: 2, Members: 2})
		expectSameMembers(t, before[:4], c.Settle(t))
		expectEqual(t, "the password", c.Password(t), password)
	})
	c.Step(t, "Delete leaves nothing", func(t *testing.T) {
		c.Edit(t, "deletionPolicy: Delete")
		c.Settle(t)
		c.Ledger.Stop()
		claims := c.Namespace.Claims(t)
		harness.Must(t, c.TryDelete())
		awaitNone(t, c.Namespace, "drover,pods,statefulsets,services,configmaps,secrets,persistentvolumeclaims,poddisruptionbudgets")
		for _, claim := range claims {
			awaitGone(t, "persistentvolume", claim.Spec.VolumeName)
		}
	})
}

// Without the operator, any finalizer of Drover's would hold the namespace for ever.
func TestNamespaceDeletionNeedsNoOperator(t *testing.T) {
	c := redistest.Start(t, redistest.Spec{Shards: 1, Members: 2, More: "deletionPolicy: Delete"})
	c.Switchover(t, c.Primary(t, 0).Pod.Name)
	c.Ledger.Stop()
	harness.StopOperator(t)
	harness.Kubectl(t, "delete", "namespace", c.Namespace.Name, "--wait=false")
	awaitGone(t, "namespace", c.Namespace.Name)
}

func awaitNone(t *testing.T, namespace *harness.Namespace, resources string) {
	t.Helper()
	harness.Await(t, "the cluster's objects to go", func() error {
		left := namespace.Kubectl(t, "get", resources, "-o", "name", "--field-selector", "metadata.name!=kube-root-ca.crt")
		if left != "" {
			return fmt.Errorf("these are left: %v", strings.Fields(left))
		}
		return nil
	})
}

func awaitGone(t *testing.T, resource, name string) {
	t.Helper()
	harness.Await(t, resource+" "+name+" to go", func() error {
		if status := harness.Kubectl(t, "get", resource, name, "--ignore-not-found", "-o", "jsonpath={.status}"); status != "" {
			return errors.New(status)
		}
		return nil
	})
}
