package sim

import (
	"context"
	"log/slog"
)

// agentLog puts what the agents log into the trace.
type agentLog struct{ *World }

func (l agentLog) Enabled(context.Context, slog.Level) bool { return l.Trace != nil }
func (l agentLog) WithAttrs([]slog.Attr) slog.Handler       { return l }
func (l agentLog) WithGroup(string) slog.Handler            { return l }

func (l agentLog) Handle(_ context.Context, record slog.Record) error {
	text := record.Message
	for attribute := range record.Attrs {
		text += " " + attribute.String()
	}
	l.Locked(func() { l.Notef("agent", "%s", text) })
	return nil
}
