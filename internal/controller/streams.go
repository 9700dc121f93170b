package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/lifecycle"
)

const (
	// keysAge is how long the store's keys are used before their Secret is read again.
	keysAge = 30 * time.Second
	// The store is listed every surveyAge, and every surveyRest while a member tells of a stream that is not known.
	surveyAge, surveyRest = 10 * time.Minute, 2 * time.Second
	logsKeptFor           = 7 * 24 * time.Hour
	windowsShown          = 32
)

// streams is what a cluster's passes remember of its continuous backup.
type streams struct {
	// order lacks what differs from member to member. It was read at orderedAt, from that spec.
	order     backup.StreamOrder
	fault     string
	spec      *checkedSpec
	orderedAt time.Time

	known []backup.Stream
	// live are the folders that members told of when the last survey began. When those change, some stream has got its last head.
	live       []string
	surveyedAt time.Time
	// surveying is nil unless one runs. A survey that fails sends nil.
	surveying chan *[]backup.Stream
}

func checkContinuous(spec *v1.DatabaseSpec, driver *engine.Driver) error {
	switch restore := spec.Restore; {
	case !driver.Continuous && spec.Backup != nil && spec.Backup.Continuous:
		return fmt.Errorf("backup.continuous: a %s has no log that could be streamed; use a schedule", driver.Kind)
	case restore == nil || restore.Time == "":
		return nil
	case !driver.Continuous:
		return fmt.Errorf("restore.time: a %s cannot go back to a point in time; name a backup", driver.Kind)
	case restore.Store == v1.Store{} && spec.Backup == nil:
		return errors.New("restore.time: say where the logs are, with restore.s3 or restore.claimName")
	}
	_, err := secondOf(spec.Restore.Time)
	return err
}

// secondOf is 0 for the latest.
func secondOf(text string) (int64, error) {
	if text == v1.Latest {
		return 0, nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil || at.Unix() <= 0 {
		return 0, protocol.Lasting("time: %q is no time such as 2030-01-31T23:59:00Z", text)
	}
	return at.Unix(), nil
}

// continuousWish is nil unless the spec in force has backup.continuous.
func (p *pass) continuousWish(ctx context.Context) *lifecycle.Continuous {
	rules, s := p.spec.database.Backup, &p.streams
	if rules == nil || !rules.Continuous {
		*s = streams{}
		return nil
	}
	if s.spec != nil && !SameStore(s.spec.database.Backup.Store, rules.Store) {
		*s = streams{}
	}
	if age := time.Since(s.orderedAt); s.spec != p.spec || age > keysAge || s.fault != "" && age > surveyRest {
		p.readStreamOrder(ctx, rules)
	}
	select {
	case found := <-s.surveying:
		if s.surveying = nil; found != nil {
			s.known = *found
		} else {
			s.live = nil
		}
	default:
	}
	return &lifecycle.Continuous{Token: s.order.Token, Fault: s.fault, Streams: s.known}
}

func (p *pass) readStreamOrder(ctx context.Context, rules *v1.Backup) {
	ctx, cancel := context.WithTimeout(ctx, time.Second) // A slow API server must not delay a failover.
	defer cancel()
	s, order := &p.streams, backup.StreamOrder{Compress: rules.Compression != "", KeepFor: logsKeptFor}
	if s.spec, s.orderedAt, s.fault = p.spec, time.Now(), ""; rules.KeepFor != nil {
		order.KeepFor = rules.KeepFor.Duration
	}
	var err error
	if order.Location, err = Locate(ctx, p.live, p.site.Namespace, rules.Store); err != nil {
		s.fault = err.Error()
		return
	}
	text, _ := json.Marshal(order) // Plain data always encodes.
	order.Token = lifecycle.Token(string(text), p.backupID())
	s.order = order
}

func (p *pass) setStream(ctx context.Context, step lifecycle.SetStream) error {
	var order backup.StreamOrder
	if step.Token != "" {
		order = p.streams.order
		order.Token, order.Origin = step.Token, backup.Origin{
			Kind: p.site.Kind, Namespace: p.site.Namespace, Cluster: p.site.Name, ClusterID: p.backupID(),
			Distribution: p.record.Ran.Distribution, Version: p.record.Ran.Version,
			Timeline: step.Timeline.Token, Pieces: len(step.Timeline.Pieces), Piece: step.Timeline.Pieces[step.Group],
		}
	}
	return channel.Tell(ctx, p.agents, step.IP, backup.SetStream, order)
}

// surveyStreams has a member list the store when that is due. Old streams go only while new writes reach it.
func (p *pass) surveyStreams(snapshot *lifecycle.Snapshot, plan *lifecycle.Plan) {
	s := &p.streams
	var live []string
	var courier *lifecycle.Member
	for _, m := range snapshot.Members {
		if m.Agent == nil || m.Agent.Streaming == nil || !m.Staying() {
			continue
		}
		if told := m.Agent.Streaming; told.Folder != "" {
			live = append(live, told.Folder)
		}
		courier = m
	}
	live = append(live, "") // So that it differs from nil, which follows a failure.
	age := time.Since(s.surveyedAt)
	if s.order.Token == "" || courier == nil || s.surveying != nil || age < surveyRest || age < surveyAge && slices.Equal(live, s.live) {
		return
	}
	survey, via, done := backup.Survey{Location: s.order.Location, ClusterID: p.backupID()}, p.courier(courier), make(chan *[]backup.Stream, 1)
	if plan.WindowOpen && len(snapshot.Operations) == 0 {
		survey.Expired = snapshot.Now.Add(-s.order.KeepFor).Unix()
	}
	s.live, s.surveyedAt, s.surveying = live, time.Now(), done
	go func(r *reconciler, name types.NamespacedName) {
		defer r.poke(name)
		ctx, cancel := context.WithTimeout(r.lifetime, surveyAge)
		defer cancel()
		if found, err := Ask(ctx, via, backup.Streams, survey); err == nil {
			done <- &found
		}
		close(done)
	}(p.kind, p.name(p.site.Name))
}

// followStreams takes the members' word for how far their streams have come since the store was listed.
func followStreams(snapshot *lifecycle.Snapshot) {
	for _, m := range snapshot.Members {
		if m.Agent != nil && snapshot.Continuous != nil {
			backup.TakeWord(snapshot.Continuous.Streams, m.Agent.Streaming)
		}
	}
}

func windowsOf(plan *lifecycle.Plan) (shown []v1.Window) {
	for _, window := range plan.Windows[max(len(plan.Windows)-windowsShown, 0):] {
		shown = append(shown, v1.Window{From: metav1.Unix(window.From, 0), To: new(metav1.Unix(window.To, 0))})
	}
	if plan.WindowOpen {
		shown[len(shown)-1].To = nil
	}
	return shown
}
