// Package server is what a Memcached member reports and is told. Old agents live on, so all of it may only grow.
package server

import "drover.dev/drover/internal/agent/protocol"

const (
	// Name is the one under which the agent knows this engine.
	Name = "memcached"
	Port = 11211
)

// Configure replaces a member's settings. A server that is serving keeps its options until it restarts.
const Configure protocol.Verb[Settings, protocol.Nothing] = "configure"

// Settings let a server start with no operator.
type Settings struct {
	// Options are long command-line options, without their dashes.
	Options map[string]string `json:"options,omitempty"`
}

// Facts are what an agent knows of its server.
type Facts struct {
	// Settings is nil until the agent has been given any.
	Settings *Settings `json:"settings,omitempty"`
	// Rejected is why the server does not start with those.
	Rejected string `json:"rejected,omitempty"`
	// Down means that there is no process, and Silence is why the server gave no answer.
	Down    bool   `json:"down,omitempty"`
	Silence string `json:"silence,omitempty"`
	// Version and Options are those of the server that answered.
	Version string            `json:"version,omitempty"`
	Options map[string]string `json:"options,omitempty"`
}
