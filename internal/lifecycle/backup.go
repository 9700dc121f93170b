package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
)

const (
	// TargetWait lets an Operation or a DataBackup be applied in one go with its cluster.
	TargetWait = 10 * time.Second
	// With these, a backup fails for good after some four minutes of trouble.
	backupAttempts = 8
	longestRest    = time.Minute
	// backupPatience is how long a backup waits for its cluster. Failing then is what raises the alarm.
	backupPatience = time.Hour
)

// Database is an Engine whose data can be backed up.
type Database interface {
	Sources() Sources
	// Layout names how the data is spread. A backup during which that changes is void.
	Layout() string
}

// Sources says who saves a backup now.
type Sources struct {
	// Wait is why nobody can.
	Wait   string
	Pieces []Source
}

// Source is the member that saves one piece.
type Source struct {
	backup.Piece
	Member *Member
	After  backup.Mark
	// Volume names the PersistentVolume of a piece that is a claim, and Share is where its files are.
	Volume string
	Share  backup.Share
}

// ServedClaim is a claim that is bound to a volume of the cluster.
type ServedClaim struct {
	Namespace, Name, Volume, Handle string
	Capacity                        int64
}

// Backups is what is known of a cluster's backups. One DataBackup at a time has its turn, and gets attempts until it ends.
type Backups struct {
	// Requests are all of the cluster's DataBackups, oldest first.
	Requests []BackupRequest
	// Turn is as the last plan left it. Attempt is the last that was begun, or nil. A new operator has neither, and begins anew.
	Turn    BackupTurn
	Attempt *BackupAttempt
	// Rules is nil unless the spec in force says where backups go. Pending means that a newer spec is refused, or waits.
	Rules   *BackupRules
	Pending bool
	// Claims are what is saved of a cluster that serves volumes, and Mounters are some ready pods that may do it.
	// Both are known only while a request is unfinished.
	Claims   []ServedClaim
	Mounters []*Member
}

// BackupRules is spec.backup.
type BackupRules struct {
	// Claim is empty for a bucket.
	Claim string
	// ByClaim means that the backups are of the claims that the cluster serves. They cannot fill its members' volumes.
	ByClaim bool
	// StoreFault is why the store's keys cannot be read.
	StoreFault string
	// NeedsOptions means that the spec sets something which an agent without StoreOptions would pass over.
	NeedsOptions bool
	// Schedule may be nil. NameFor gives the same name for the same time, so that creating a DataBackup twice makes one.
	Schedule *backup.Schedule
	NameFor  func(time.Time) string
}

// BackupRequest is a DataBackup.
type BackupRequest struct {
	UID, Name                          string
	Scheduled, Finished, Failed, Whole bool
}

// BackupTurn is how far the DataBackup has come whose turn it is.
type BackupTurn struct {
	Request string
	// Since is when it last began to wait.
	Since, RestsTo time.Time
	// Failures counts its attempts that have ended, and Failure is why the last did.
	Failures int
	Failure  string
}

// BackupAttempt is one try at a DataBackup.
type BackupAttempt struct {
	// Request and Number are the turn's Request and Failures when it began.
	Request string
	Number  int
	// Layout and Pods, which holds a UID for each member's name, are what it relies on.
	Layout  string
	Pods    map[string]string
	Sources []Source

	Ended bool
	Err   error
}

// BackupPlan is what becomes of the DataBackups in one pass.
type BackupPlan struct {
	Turn BackupTurn
	// Stop is why the attempt that runs must end.
	Stop string
	// Begin is nil unless another is to start.
	Begin    *BackupAttempt
	Outcomes []BackupOutcome
}

// BackupOutcome says how a DataBackup stands. With ReasonSucceeded it has no message, since only the attempt knows the backup.
type BackupOutcome struct{ Request, Reason, Message string }

// Saving reports whether members are saving a backup.
func (b *Backups) Saving() bool { return b.Attempt != nil && !b.Attempt.Ended }

// Postpone plans for a cluster that cannot begin an attempt.
func (b *Backups) Postpone(now time.Time, why string) BackupPlan {
	return b.decide(now, func(*BackupTurn) (*BackupAttempt, Verdict) { return nil, Verdict{Wait: why} })
}

// attempter returns the next attempt, or why there is none.
type attempter func(*BackupTurn) (*BackupAttempt, Verdict)

func (b *Backups) decide(now time.Time, attempt attempter) BackupPlan {
	plan := BackupPlan{Turn: b.Turn}
	queue := slices.DeleteFunc(slices.Clone(b.Requests), func(request BackupRequest) bool { return request.Finished })
	at := slices.IndexFunc(queue, func(request BackupRequest) bool { return request.UID == b.Turn.Request })
	switch {
	case at >= 0:
	case b.Saving():
		plan.Stop = "its DataBackup is gone"
		return plan
	case len(queue) == 0:
		return plan
	default:
		at, plan.Turn = 0, BackupTurn{Request: queue[0].UID, Since: now}
	}
	for _, waiting := range slices.Concat(queue[:at], queue[at+1:]) {
		plan.Outcomes = append(plan.Outcomes, BackupOutcome{waiting.UID, v1.ReasonRunning, "waiting for " + queue[at].Name})
	}
	reason, message := plan.advance(now, b.Attempt, attempt)
	if turn := plan.Turn; reason == v1.ReasonRunning && turn.Failures > 0 {
		message += fmt.Sprintf("; attempt %d failed: %s", turn.Failures, turn.Failure)
	}
	plan.Outcomes = append(plan.Outcomes, BackupOutcome{plan.Turn.Request, reason, message})
	return plan
}

// advance says how the DataBackup stands whose turn it is.
func (p *BackupPlan) advance(now time.Time, last *BackupAttempt, attempt attempter) (reason, message string) {
	turn := &p.Turn
	switch current := last != nil && last.Request == turn.Request && last.Number == turn.Failures; {
	case !current:
	case !last.Ended:
		return v1.ReasonRunning, last.doing()
	case last.Err == nil:
		return v1.ReasonSucceeded, ""
	case errors.Is(last.Err, protocol.ErrLasting):
		return v1.ReasonFailed, last.Err.Error()
	case turn.Failures+1 == backupAttempts:
		return v1.ReasonFailed, fmt.Sprintf("gave up after %d attempts: %v", backupAttempts, last.Err)
	default:
		turn.Failures, turn.Failure, turn.Since = turn.Failures+1, last.Err.Error(), now
		turn.RestsTo = now.Add(min(time.Second<<turn.Failures, longestRest))
	}
	if now.Before(turn.RestsTo) {
		return v1.ReasonRunning, "waiting to try again"
	}
	var verdict Verdict
	switch p.Begin, verdict = attempt(turn); {
	case p.Begin != nil:
		return v1.ReasonRunning, p.Begin.doing()
	case verdict.Never != "":
		return v1.ReasonFailed, verdict.Never
	case now.Sub(turn.Since) > backupPatience:
		return v1.ReasonFailed, "could not begin within an hour, because " + verdict.Wait
	}
	return v1.ReasonRunning, "waiting, because " + verdict.Wait
}

func (a *BackupAttempt) doing() string {
	return "saving from " + strings.Join(slices.Sorted(maps.Keys(a.Pods)), ", ")
}

// backUp comes last, since a pod that the plan deletes would not live to finish.
func (p *planner) backUp() {
	backups := &p.Snapshot.Backups
	p.Plan.Backups = backups.decide(p.Now, p.attemptBackup)
	if database, is := p.engine.(Database); is && backups.Saving() {
		p.Plan.Backups.Stop = cmp.Or(p.Plan.Backups.Stop, p.whyVoid(backups.Attempt, database.Layout()))
		p.tellOfStore(backups.Attempt)
	}
}

// tellOfStore names a store's trouble while the members still retry, which can take minutes.
func (p *planner) tellOfStore(attempt *BackupAttempt) {
	outcomes := p.Plan.Backups.Outcomes
	at := slices.IndexFunc(outcomes, func(outcome BackupOutcome) bool { return outcome.Request == attempt.Request })
	for _, name := range slices.Sorted(maps.Keys(attempt.Pods)) {
		if m := p.saver(name); at >= 0 && m != nil && m.Agent != nil && m.Agent.StoreTrouble != "" {
			outcomes[at].Message += fmt.Sprintf("; %s is trying again: %s", name, m.Agent.StoreTrouble)
			return
		}
	}
}

func (p *planner) attemptBackup(turn *BackupTurn) (*BackupAttempt, Verdict) {
	database, isDatabase := p.engine.(Database)
	rules := p.Snapshot.Backups.Rules
	switch mayYetCome := p.Snapshot.Backups.Pending || p.Now.Sub(turn.Since) <= TargetWait; {
	case !isDatabase:
		return nil, Verdict{Never: "this kind has no backups"}
	case rules == nil && mayYetCome:
		return nil, Waitf("no spec.backup is in force")
	case rules == nil:
		return nil, Verdict{Never: p.Name + " has no spec.backup, which says where backups go"}
	case p.next.Stopped:
		return nil, Waitf("the cluster is stopped")
	case p.Desired.Paused:
		return nil, Waitf("the cluster is paused")
	case !p.was.Bootstrapped || p.was.Restore != nil:
		return nil, Waitf("the cluster has not formed yet")
	case p.Destructive():
		return nil, Waitf("members are being restarted or removed")
	}
	sources := database.Sources()
	if wait := cmp.Or(sources.Wait, p.unmounted(rules.Claim), rules.StoreFault); wait != "" {
		return nil, Verdict{Wait: wait}
	}
	attempt := &BackupAttempt{Request: turn.Request, Number: turn.Failures, Layout: database.Layout(), Pods: map[string]string{}, Sources: sources.Pieces}
	for _, source := range sources.Pieces {
		if rules.NeedsOptions && !source.Member.Agent.StoreOptions {
			return nil, Waitf("the agent of %s is too old for spec.backup; `kubectl drover restart` renews it", source.Member.Name)
		}
		attempt.Pods[source.Member.Name] = source.Member.Pod.UID
	}
	return attempt, Verdict{}
}

func (p *planner) unmounted(claim string) string {
	for _, m := range p.Members {
		if m.Pod != nil && claim != "" && p.was.Pods[m.Pod.Revision].BackupClaim != claim {
			return m.Name + " does not mount the claim yet"
		}
	}
	return ""
}

// saver returns nil unless there is a member or a mounter of that name.
func (p *planner) saver(name string) *Member {
	mounters := p.Snapshot.Backups.Mounters
	if at := slices.IndexFunc(mounters, func(m *Member) bool { return m.Name == name }); at >= 0 {
		return mounters[at]
	}
	return p.Member(name)
}

// whyVoid says why an attempt that still runs can no longer end well.
func (p *planner) whyVoid(attempt *BackupAttempt, layout string) string {
	for name, uid := range attempt.Pods {
		m := p.saver(name)
		if replaced := m == nil || m.Pod == nil || m.Pod.UID != uid; replaced || m.Agent == nil && m.UnreadyFor > Patience {
			return name + " has gone"
		}
	}
	if layout != attempt.Layout {
		return "data has moved between members, or was out of reach"
	}
	return ""
}
