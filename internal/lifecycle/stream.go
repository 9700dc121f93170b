package lifecycle

import (
	"maps"
	"slices"
	"strconv"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/backup"
)

// LayoutMoving is a Database's Layout while data moves between its pieces.
const LayoutMoving = "moving"

// logPatience is how old the newest second in the store may be before the log counts as interrupted.
const logPatience = 15 * time.Second

// Continuous is what spec.backup.continuous asks for, and what the store is known to have.
type Continuous struct {
	// Token changes with the store, its keys and the options. It is empty while the keys cannot be read, and Fault says why.
	Token, Fault string
	Streams      []backup.Stream
}

// Timeline is a time in which no data moves between the pieces, so that their logs can be cut at the same second.
type Timeline struct {
	Token  string `json:"token"`
	Layout string `json:"layout,omitempty"`
	// Pieces are by the name of the group that holds them.
	Pieces map[string]backup.Piece `json:"pieces"`
}

// SetStream gives a member its order for continuous backup, which the controller completes with the store. With no token, it ends one.
type SetStream struct {
	Target
	Token    string
	Timeline *Timeline
	Group    string
}

// About describes the step.
func (s SetStream) About() About {
	return About{Reason: "SetStream", Message: "telling " + s.Name + " about continuous backup", Member: s.Name, Routine: true}
}

// stream gives every member of a piece the order, so that whichever comes to lead goes on with no operator.
func (p *planner) stream() {
	moving := p.settleTimeline()
	timeline, ordered := p.next.Timeline, false
	for _, m := range p.Members {
		if m.Agent == nil || m.Agent.Streaming == nil || !m.Staying() {
			continue
		}
		has, wanted := m.Agent.Streaming.Order, ""
		if timeline != nil && timeline.Pieces[m.Group].Group != "" {
			if wanted = has; p.Continuous.Token != "" {
				wanted = Token(p.Continuous.Token, timeline.Token, p.next.Ran.String())
			}
		}
		if ordered = ordered || has != ""; has != wanted {
			p.Do(SetStream{m.Target(), wanted, timeline, m.Group})
		}
	}
	if moving && ordered { // No log may vouch for a second in which a key was in two places.
		maps.DeleteFunc(p.Plan.Jobs, func(id string, _ Step) bool { return !p.Snapshot.Jobs[id].Running })
	}
	if p.Continuous != nil {
		p.tellWindows(moving)
	}
}

func (p *planner) settleTimeline() (moving bool) {
	database, is := p.engine.(Database)
	if !is || p.Continuous == nil || !p.was.Bootstrapped || p.next.Restore != nil || p.Follows() {
		p.next.Timeline = nil
		return false
	}
	layout := database.Layout()
	if layout == LayoutMoving {
		p.next.Timeline = nil
		return true
	}
	// A server that has not taken the config may write no times into its log.
	rejected := slices.ContainsFunc(p.Plan.Findings, func(f Finding) bool { return f.Reason == v1.ReasonConfigRejected })
	if p.was.Timeline != nil && p.was.Timeline.Layout == layout || !p.Configured() || rejected {
		return false
	}
	if sources := database.Sources(); sources.Wait == "" {
		p.next.Timeline = &Timeline{Token: Token(layout, strconv.FormatInt(p.Now.UnixNano(), 10)), Layout: layout, Pieces: map[string]backup.Piece{}}
		for _, source := range sources.Pieces {
			p.next.Timeline.Pieces[source.Member.Group] = backup.Piece{Group: source.Group, Slots: source.Slots}
		}
	}
	return false
}

func (p *planner) tellWindows(moving bool) {
	p.Windows = backup.Windows(p.Continuous.Streams)
	p.WindowOpen = len(p.Windows) > 0 && !moving && p.Now.Sub(time.Unix(p.Windows[len(p.Windows)-1].To, 0)) < logPatience
	if !p.WindowOpen {
		p.Advise(v1.AdviceLogInterrupted, "new writes are not reaching the continuous backup: %s", clip(p.whyInterrupted(moving), maxMessage/8))
	}
}

func (p *planner) whyInterrupted(moving bool) string {
	for _, m := range p.Members {
		switch {
		case moving || m.Agent == nil || !p.leads(m):
		case m.Agent.Streaming == nil:
			return "the agent of " + m.Name + " is too old; `kubectl drover restart` renews it"
		case m.Agent.Streaming.Trouble != "":
			return m.Name + ": " + m.Agent.Streaming.Trouble
		}
	}
	switch {
	case moving:
		return "slots are moving, and no moment can be restored until they have settled"
	case p.Continuous.Fault != "":
		return p.Continuous.Fault
	case p.next.Timeline == nil || p.health.Outage != nil:
		return "it begins once the cluster serves with its config"
	}
	return "a snapshot or the log is still on its way to the store"
}
