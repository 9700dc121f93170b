package sim

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"drover.dev/drover/internal/lifecycle"
)

const (
	jobRest = time.Second
	// jobRecovery is how long an attempt must go on before the last one's error is dropped.
	jobRecovery = 5 * jobRest
	// commandsPerTick is the most that a job sends in one tick.
	commandsPerTick = 200
)

// job is a step that runs as a coroutine, so that passes and faults fall between its commands in a replayable order.
type job struct {
	lifecycle.JobState
	id, reason         string
	cancel             context.CancelFunc
	resume             func() (struct{}, bool)
	stop               func()
	yield              func(struct{}) bool
	budget             int
	startedAt, endedAt time.Duration
}

// spend waits for the job's turn to send a command, and reports whether it came.
func (j *job) spend() bool {
	j.budget--
	return j.budget >= 0 || j.yield(struct{}{})
}

func (o *operator) jobStates() map[string]lifecycle.JobState {
	states := make(map[string]lifecycle.JobState, len(o.jobs))
	for _, job := range o.jobs {
		states[job.id] = job.JobState
	}
	return states
}

func (o *operator) endJobs() {
	for _, job := range o.jobs {
		o.inJob, job.budget = job, 0
		job.cancel()
		job.stop()
	}
	o.inJob, o.jobs = nil, nil
}

// runJobs mirrors the controller's: a job that is no longer wanted is cancelled, and stays known until it has ended.
func (w *World) runJobs(reading Reading, wanted map[string]lifecycle.Step) {
	o := w.operator
	o.jobs = slices.DeleteFunc(o.jobs, func(job *job) bool {
		if step, listed := wanted[job.id]; listed && step.About().ID() == job.Step.ID() {
			return false
		}
		job.cancel()
		return !job.Running
	})
	if len(wanted) == 0 {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(wanted)) {
		at := slices.IndexFunc(o.jobs, func(job *job) bool { return job.id == id })
		if at < 0 {
			o.jobs = append(o.jobs, w.startJob(id, reading, wanted[id], ""))
		} else if last := o.jobs[at]; !last.Running && w.now-last.endedAt >= jobRest {
			o.jobs[at] = w.startJob(id, reading, wanted[id], last.Err)
		}
	}
}

func (w *World) startJob(id string, reading Reading, step lifecycle.Step, lastErr string) *job {
	about := step.About()
	w.writes++
	w.Tally["step "+about.Reason]++
	w.Notef("job", "%s", about.Message)
	ctx, cancel := context.WithCancel(context.Background())
	j := &job{JobState: lifecycle.JobState{Step: about, Running: true, Err: lastErr}, id: id, reason: about.Reason, cancel: cancel, startedAt: w.now}
	j.resume, j.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer cancel()
		j.yield = yield
		err := reading.Act(ctx, step)
		j.Running, j.Done, j.Err, j.endedAt = false, err == nil, "", w.now
		if err != nil && ctx.Err() == nil {
			j.Err = err.Error()
			w.Notef("job", "%s: FAILED: %v", about.Message, err)
		}
	})
	w.jinx("before", about.Reason)
	return j
}

func (w *World) advanceJobs() {
	o := w.operator
	for _, job := range o.jobs {
		if !job.Running || o.downFor > 0 {
			continue
		}
		if w.now-job.startedAt >= jobRecovery {
			job.Err = ""
		}
		o.inJob, job.budget = job, commandsPerTick-w.Roll(commandsPerTick)
		job.resume()
		o.inJob = nil
		if job.Running {
			w.jinx("within", job.reason)
		} else {
			o.passAt = 0
			w.jinx("after", job.reason)
		}
	}
}
