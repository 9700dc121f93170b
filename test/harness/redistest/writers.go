package redistest

import (
	"fmt"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

// Write is one that a server has acknowledged.
type Write struct {
	Sent, Acknowledged time.Time
	// Writer is a primary, for one time that it is so.
	Writer string
}

// oneWriter has the writers so far as its state. Once another has written, an earlier one never may again.
var oneWriter = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, writer, _ any) (bool, any) {
		earlier, name := state.(string), "/"+writer.(string)+"/"
		if strings.HasSuffix(earlier, name) {
			return true, earlier
		}
		return !strings.Contains(earlier, name), earlier + name
	},
}

// CountWriters returns how many primaries took writes for a slot, and an error if two did so at one time.
func CountWriters(probes ...Acceptance) (int, error) {
	var history []porcupine.Operation
	writers := map[string]bool{}
	for client, probe := range probes {
		for _, write := range probe.Writes {
			history = append(history, porcupine.Operation{ClientId: client, Input: write.Writer, Call: write.Sent.UnixNano(), Return: write.Acknowledged.UnixNano()})
			writers[write.Writer] = true
		}
	}
	if result := porcupine.CheckOperationsTimeout(oneWriter, history, time.Minute); result != porcupine.Ok {
		return len(writers), fmt.Errorf("porcupine finds the history of %d writes by %d primaries %s", len(history), len(writers), result)
	}
	return len(writers), nil
}
