// Package planner plays short text scenarios against the simulation's model, with no noise, and compares
// the transcripts. After a change of behaviour, run it with -update and review the diff.
package planner
