// Package bench measures Drover against a baseline taken in the same run, and prints the ratios as a table.
// It needs the build tag bench and a Kubernetes cluster. A slow result fails nothing.
package bench
