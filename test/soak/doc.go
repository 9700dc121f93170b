// Package soak mixes random edits with random faults, under the ledger and the witness. `make soak` runs it.
package soak
