// Package e2e holds the scenarios, which need the build tag e2e and a Kubernetes cluster.
//
// Those named TestCore... are the quick set. A scenario that touches neither nodes nor the operator is
// parallel; Go runs the others first and alone, so their faults reach no other scenario.
package e2e
