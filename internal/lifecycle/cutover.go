package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
)

const (
	// fenceLimit is how long the source may refuse writes for a cut-over that does not get on.
	fenceLimit = time.Minute
	// fences is how many different ones there are. Engines write the number into a setting of the source's.
	fences = 1_000_000
)

const stopTheSource = "Stop the source, and then cut over without it"

// fenceOf is never 0.
func fenceOf(operation *Operation) int {
	return int(crc32.ChecksumIEEE([]byte(operation.UID))%fences) + 1
}

func (p *planner) beginCutOver(operation *Operation) (subjects, error) {
	health := cmp.Or(p.health.Follow, &FollowHealth{})
	switch token := p.cutOverToken(health); {
	case !p.Follows():
		return nil, fmt.Errorf("%s follows no source, so nothing was done", p.Name)
	case health.CutOff == "" && health.Unfenceable != "":
		return nil, fmt.Errorf("nothing was done, since %s. %s", health.Unfenceable, stopTheSource)
	case health.CutOff == "" || token != "" && operation.Confirm == token:
		return subjects{}, nil
	case token == "":
		return nil, fmt.Errorf("nothing was done, since there is no whole copy, and %s", health.CutOff)
	case operation.Confirm != "":
		return nil, errors.New("confirm is not the cutOverToken that status shows now, so nothing was done")
	default:
		return nil, fmt.Errorf("nothing was done, since %s. To go ahead with what has arrived, create a CutOver with confirm: %s", health.CutOff, token)
	}
}

// cutOver takes the record through the stages. The engine does what each asks.
func (p *planner) cutOver(operation *Operation, _ subjects) (reason, message string) {
	was, health := p.was.Following, cmp.Or(p.health.Follow, &FollowHealth{})
	forced := operation.Confirm != "" && operation.Confirm == p.cutOverToken(health)
	switch {
	case was == nil:
		return v1.ReasonRunning, "waiting for the copy to begin"
	case was.Stage == StageOpen && p.health.Outage == nil:
		return v1.ReasonSucceeded, p.Name + " takes writes. " + was.Reached
	case was.Stage == StageOpen || was.Stage == StageOpening:
		p.ChangeFollowing(func(next *Following) { next.Forced = next.Forced || forced })
		return v1.ReasonRunning, "opening " + p.Name
	case was.Stage == StageFencing:
		return p.drain(health, forced)
	case was.Lift == fenceOf(operation): // The outcome was not written.
		return v1.ReasonRefused, "it was called off"
	case !forced && cmp.Or(health.CutOff, health.Wait) != "":
		return v1.ReasonRunning, "the source is fenced once the copy is close behind it: " + cmp.Or(health.CutOff, health.Wait)
	}
	p.ChangeFollowing(func(next *Following) {
		next.Stage, next.Fence, next.FencedAt = StageFencing, fenceOf(operation), p.Now.Unix()
	})
	p.Do(Notef("FenceSource", "having the source refuse writes"))
	return v1.ReasonRunning, "fencing the source"
}

func (p *planner) drain(health *FollowHealth, forced bool) (reason, message string) {
	wait := health.Undrained
	if !forced {
		wait = cmp.Or(health.CutOff, wait)
	}
	switch {
	case wait == "":
		p.ChangeFollowing(func(next *Following) {
			next.Stage, next.Forced, next.Reached = StageOpening, forced, clip(verdictOn(health), maxMessage)
		})
		p.Do(Notef("Open", "opening the cluster for writes"))
		return v1.ReasonRunning, "opening " + p.Name
	case health.Unfenceable != "":
		wait = health.Unfenceable + ". " + stopTheSource
	case p.Now.Sub(time.Unix(p.was.Following.FencedAt, 0)) < fenceLimit:
		return v1.ReasonRunning, wait
	}
	p.callOff()
	return v1.ReasonRefused, "it was called off: " + wait
}

func verdictOn(health *FollowHealth) string {
	switch {
	case health.CutOff != "":
		return "It went ahead with what had arrived: " + health.Reached
	case health.FenceLasts:
		return "It has every write of the source, which has stored its fence"
	}
	return "It has every write of the source. That could not store its fence, and may take writes for a moment whenever it restarts, so stop it soon"
}

func (p *planner) callOff() {
	p.ChangeFollowing(func(next *Following) {
		next.Stage, next.Lift, next.Fence, next.FencedAt = StageFollowing, p.was.Following.Fence, 0, 0
	})
	p.Do(Notef("LiftFence", "calling off the cut-over, and letting the source take writes again"))
}

// dropUnwantedFence is how deleting the Operation calls it off.
func (p *planner) dropUnwantedFence() {
	wanted := slices.ContainsFunc(p.Operations, func(operation Operation) bool { return operation.Type == v1.OperationCutOver })
	if following := p.was.Following; following == nil || following.Stage != StageFencing {
		return
	}
	if p.Report(v1.ReasonCuttingOver, "the source refuses writes for a cut-over"); !wanted {
		p.callOff()
	}
}
