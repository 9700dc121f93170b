// Package build tells which release of Drover a binary belongs to.
package build

// Version is set by the linker.
var Version = "dev"
