package controller

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/lifecycle"
)

// jobRest is the pause before a job that has ended runs again.
const jobRest = time.Second

// jobs is a cluster's long work. A job runs while plans list it, and nothing about it is kept anywhere else.
type jobs struct {
	mu   sync.Mutex
	byID map[string]*job
}

type job struct {
	lifecycle.JobState
	cancel  context.CancelFunc
	endedAt time.Time
}

func (j *jobs) states() map[string]lifecycle.JobState {
	j.mu.Lock()
	defer j.mu.Unlock()
	states := make(map[string]lifecycle.JobState, len(j.byID))
	for id, job := range j.byID {
		states[id] = job.JobState
	}
	return states
}

func (j *jobs) stop() { j.keepOnly(nil) }

// keepOnly cancels the jobs that are not wanted as they are. Each stays known until it has really ended.
func (j *jobs) keepOnly(wanted map[string]lifecycle.Step) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for id, job := range j.byID {
		if step, listed := wanted[id]; !listed || step.About().Message != job.Message {
			job.cancel()
			if !job.Running {
				delete(j.byID, id)
			}
		}
	}
}

// start runs work under id, unless a job of that ID is running or has only just ended.
func (j *jobs) start(ctx context.Context, id, message string, work func(context.Context) error, ended func()) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	next := &job{JobState: lifecycle.JobState{Message: message, Running: true}}
	if last := j.byID[id]; last != nil {
		if last.Running || time.Since(last.endedAt) < jobRest {
			return false
		}
		next.Err = last.Err
	}
	if j.byID == nil {
		j.byID = map[string]*job{}
	}
	j.byID[id] = next
	ctx, next.cancel = context.WithCancel(ctx)
	go func() {
		defer ended()
		defer next.cancel()
		// An attempt that goes on for a while has got past what failed the last one.
		recovered := time.AfterFunc(5*jobRest, func() { j.update(func() { next.Err = "" }) })
		err := work(ctx)
		recovered.Stop()
		j.update(func() {
			next.Running, next.Done, next.Err, next.endedAt = false, err == nil, "", time.Now()
			if err != nil && ctx.Err() == nil {
				next.Err = err.Error()
			}
		})
	}()
	return true
}

func (j *jobs) update(change func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change()
}

func (p *pass) runJobs(ctx context.Context, reading engine.Reading, wanted map[string]lifecycle.Step) {
	p.jobs.keepOnly(wanted)
	name, poke := p.name(p.site.Name), p.poke
	for id, step := range wanted {
		about := step.About()
		work := func(ctx context.Context) error {
			return p.measure(about, func() error { return reading.Act(ctx, step) })
		}
		if p.jobs.start(p.lifetime, id, about.Message, work, func() { poke(name) }) {
			p.announce(ctx, corev1.EventTypeNormal, about.Reason, about.Message)
		}
	}
}
