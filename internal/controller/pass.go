package controller

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/lifecycle"
)

// How soon the next pass comes. Changes to Kubernetes objects bring one at once.
const (
	atOnce = 10 * time.Millisecond
	// eagerly holds for eagerSpell after anything new has happened.
	eagerly    = 150 * time.Millisecond
	eagerSpell = 15 * time.Second
	// watchfully is short enough to renew a lease.
	watchfully = 500 * time.Millisecond
	idly       = 2 * time.Second
	// passTimeout ends a pass that the API server leaves hanging.
	passTimeout = 30 * time.Second
)

// pass is one look at one cluster, and what follows from it.
type pass struct {
	*reconciler
	*state
	cluster v1.Cluster
	site    engine.Site

	// spec is the one in force, and desired what the planner makes of it.
	spec     *checkedSpec
	desired  lifecycle.Desired
	findings []lifecycle.Finding
	// patience is set for agents that are reached through the API server.
	patience time.Duration
	// loginsSent is the book of logins that this pass gives to members.
	loginsSent []byte
	// operations are the unfinished ones, by UID.
	operations map[string]*v1.Operation
	// requests are all DataBackups of the cluster, oldest first.
	requests []v1.DataBackup
}

// blocked returns a reason why a cluster cannot even be observed.
var blocked = lifecycle.Obstaclef

// findingOf words any error for status.
func findingOf(err error) lifecycle.Finding {
	if cause, isObstacle := errors.AsType[lifecycle.ObstacleError](err); isObstacle {
		return *cause.Finding
	}
	if apierrors.IsInvalid(err) {
		return *lifecycle.Findingf(v1.ReasonSpecRefused, "%v", err)
	}
	return *lifecycle.Findingf(v1.ReasonStepFailed, "%v", err)
}

func (p *pass) run(ctx context.Context) (next time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	defer prometheus.NewTimer(passSeconds.WithLabelValues(p.site.Kind)).ObserveDuration()
	next, err := p.advance(ctx)
	switch {
	case err == nil:
		return next
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		p.record = storedRecord{}
		return eagerly
	case p.lifetime.Err() != nil:
		return idly
	}
	p.jobs.stop()
	why := findingOf(err)
	logUnwritten(ctx, p.reportBlocked(ctx, why))
	logUnwritten(ctx, p.tendBackups(ctx, func(*v1.DataBackup) (string, error) { return "the cluster cannot be observed: " + why.Message, nil }))
	return watchfully
}

func (p *pass) advance(ctx context.Context) (next time.Duration, err error) {
	// They are read before the members, so that a backup holds all that was acknowledged before it was asked for.
	if p.requests, err = p.backupsOf(ctx, p.site.Owner); err != nil {
		return 0, err
	}
	if err := p.loadRecord(ctx); err != nil {
		return 0, err
	}
	found, err := p.list(ctx, false)
	if err == nil {
		found, err = p.accountFor(ctx, found)
	}
	if err != nil {
		return 0, err
	}
	if err := p.accept(ctx, found); err != nil {
		return 0, err
	}
	if err := p.loadKeys(ctx, found); err != nil {
		return 0, err
	}
	if !p.desired.Paused {
		p.applyObjects(ctx, found)
		p.shelter(ctx, found)
	} else {
		p.applySelectors(ctx, found)
	}
	if err := p.serveVolumes(ctx, found); err != nil {
		return 0, err
	}

	snapshot, reading, plan, err := p.decide(ctx, found)
	if err == nil && plan.Destructive() {
		if found, err = p.list(ctx, true); err == nil {
			snapshot, reading, plan, err = p.decide(ctx, found)
		}
	}
	if err != nil {
		return 0, err
	}
	if p.tracker.Learn(snapshot, plan); plan.Configured() {
		p.loginsHeld = p.loginsSent
	}
	p.advise(plan, found)
	p.Monitor.Planned(p.cluster, snapshot, plan)
	p.passTurn(plan)
	plan.Record.Advance(snapshot)
	recorded, err := p.saveRecord(ctx, &plan.Record)
	if err != nil {
		return 0, err
	}
	if !p.desired.Paused {
		p.applyBudgets(ctx, found, plan)
	}
	// A status that cannot be written must not hold up the repair.
	logUnwritten(ctx, errors.Join(p.report(ctx, snapshot, reading, plan), p.reportOutcomes(ctx, plan.Outcomes)))
	p.runJobs(ctx, reading, plan.Jobs)
	progressed := p.act(ctx, reading, plan.Steps) || recorded
	if database, is := reading.(lifecycle.Database); is {
		logUnwritten(ctx, p.backUp(ctx, snapshot, database, plan))
		logUnwritten(ctx, p.schedule(ctx))
	}
	return p.pace(plan, progressed), nil
}

// logUnwritten passes over a conflict, since the next pass has the newer copy.
func logUnwritten(ctx context.Context, err error) {
	if err != nil && !apierrors.IsConflict(err) {
		log.FromContext(ctx).Error(err, "cannot write to the API server")
	}
}

func (p *pass) decide(ctx context.Context, found *objects) (*lifecycle.Snapshot, engine.Reading, *lifecycle.Plan, error) {
	snapshot, err := p.observe(ctx, found)
	if err != nil {
		return nil, nil, nil, err
	}
	reading, err := p.spec.Read(ctx, &p.site, snapshot)
	if err != nil {
		return nil, nil, nil, recordUnusable(p.site.RecordName(), "cannot be used: "+err.Error())
	}
	return snapshot, reading, lifecycle.Decide(snapshot, reading), nil
}

func (p *pass) pace(plan *lifecycle.Plan, progressed bool) time.Duration {
	switch {
	case progressed:
		p.stirred = time.Now()
		return atOnce
	case len(plan.Findings)+len(plan.Steps)+len(plan.Outcomes) == 0:
		return idly
	case time.Since(p.stirred) < eagerSpell && len(plan.Jobs) == 0:
		return eagerly
	}
	return watchfully
}

func (p *pass) name(object string) types.NamespacedName {
	return types.NamespacedName{Namespace: p.site.Namespace, Name: object}
}
