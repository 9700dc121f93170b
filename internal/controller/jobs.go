package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/internal/agent/protocol"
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
	restsTo time.Time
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
		if step, listed := wanted[id]; !listed || step.About().ID() != job.Step.ID() {
			job.cancel()
			if !job.Running {
				delete(j.byID, id)
			}
		}
	}
}

// due reports whether no job of that ID is running, or has only just ended.
func (j *jobs) due(id string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	last := j.byID[id]
	return last == nil || !last.Running && time.Now().After(last.restsTo)
}

// start runs work that is due.
func (j *jobs) start(ctx context.Context, id string, step lifecycle.About, resumes bool, work func(context.Context) error, ended func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	next := &job{Step: step, Running: true}
	if last := j.byID[id]; last != nil {
		next.Err, next.Reason, next.Lasting = last.Err, last.Reason, last.Lasting
	}
	if j.byID == nil {
		j.byID = map[string]*job{}
	}
	j.byID[id] = next
	ctx, next.cancel = context.WithCancel(ctx)
	go func() {
		defer ended()
		defer next.cancel()
		// An attempt that goes on for a while has got past what failed the last one, unless it starts from the beginning.
		recovered := time.AfterFunc(5*jobRest, func() { j.update(func() { next.Err = "" }) })
		if !resumes {
			recovered.Stop()
		}
		began := time.Now()
		err := work(ctx)
		recovered.Stop()
		j.update(func() {
			next.Running, next.Done, next.Err, next.Lasting, next.restsTo = false, err == nil, "", false, time.Now().Add(jobRest)
			if err != nil && ctx.Err() == nil && !errors.Is(err, context.Canceled) {
				next.Err, next.Lasting = err.Error(), errors.Is(err, protocol.ErrLasting)
			}
			next.Reason = ""
			if obstacle, is := errors.AsType[lifecycle.ObstacleError](err); is {
				next.Reason = obstacle.Reason
			}
			if next.Lasting || next.Reason != "" { // A person may mend it at any time, but fetching a damaged backup costs money.
				next.restsTo = time.Now().Add(min(10*max(jobRest, time.Since(began)), 5*time.Minute))
			}
		})
	}()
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
		if !p.jobs.due(id) || p.outlasted() {
			continue
		}
		about, act := step.About(), p.restoreJob(ctx, step)
		resumes := act == nil
		if resumes { // A restore would have to begin anew, and two of them harm nothing.
			act = func(ctx context.Context) error { return p.send(p.whileLeading(ctx), reading, step) }
		}
		work := func(ctx context.Context) error { return p.Monitor.Run(about, func() error { return act(ctx) }) }
		p.jobs.start(p.lifetime, id, about, resumes, work, func() { poke(name) })
		p.announce(ctx, corev1.EventTypeNormal, about.Reason, about.Message)
	}
}

// whileLeading also ends when another operator could go on with the work. No pass can see to that, since it may hang on the API server.
func (o *Options) whileLeading(ctx context.Context) context.Context {
	const interval = 100 * time.Millisecond
	if o.Outlasted == nil {
		return ctx
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		_ = wait.PollUntilContextCancel(ctx, interval, true, func(context.Context) (bool, error) { return o.Outlasted(), nil })
	}()
	return ctx
}
