package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const denial = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: drover-test-denial}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [%s], operations: [%s]}
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], resourceNames: [drover-test-probe], operations: [CREATE]}
  validations:
    - expression: request.name != "drover-test-probe" && request.userInfo.username != "system:serviceaccount:%s:drover"
      message: held back by a test
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: drover-test-denial}
spec: {policyName: drover-test-denial, validationActions: [Deny]}
`

// DenyOperator makes the API server refuse one kind of the operator's writes, which halts it at exactly that step.
func DenyOperator(t *testing.T, operation, resource string) (allow func()) {
	t.Helper()
	manifest := filepath.Join(t.TempDir(), "denial.yaml")
	Must(t, os.WriteFile(manifest, fmt.Appendf(nil, denial, resource, operation, operatorNamespace), 0o600))
	awaitDenial := func(want bool) {
		Await(t, "the policy to take effect", func() error {
			_, err := TryKubectl("-n", operatorNamespace, "create", "configmap", "drover-test-probe", "--dry-run=server")
			if denied := err != nil && strings.Contains(err.Error(), "held back"); denied != want {
				return fmt.Errorf("the probe's denial is %t", denied)
			}
			return nil
		})
	}
	Kubectl(t, "create", "-f", manifest)
	allow = undoLater(t, func() {
		Kubectl(t, "delete", "-f", manifest)
		awaitDenial(false)
	})
	awaitDenial(true)
	return allow
}
