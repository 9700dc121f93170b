// Package monitoring tests the health check for Argo CD. The tests of the alerts lie here too, for hack/check-charts.
package monitoring
