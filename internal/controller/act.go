package controller

import (
	"context"
	"encoding/json"
	"maps"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/workload"
)

const (
	// stepTimeout keeps one member from holding up the care of the others. What takes longer is a job.
	stepTimeout = 2500 * time.Millisecond
	// quietTime is how long a step that is repeated makes no second Event.
	quietTime = 20 * time.Second
)

// act runs the steps, each member's in order. It reports whether any did something new.
func (p *pass) act(ctx context.Context, reading engine.Reading, steps []lifecycle.Step) (progressed bool) {
	queues := map[string][]int{}
	for i, step := range steps {
		queue := step.About().Member
		if _, resizes := step.(lifecycle.ResizeClaim); resizes { // The member's other steps may be failing for lack of room.
			queue += "/volume"
		}
		queues[queue] = append(queues[queue], i)
	}
	ran, errs := make([]bool, len(steps)), make([]error, len(steps))
	var acting sync.WaitGroup
	for _, queue := range queues {
		acting.Go(func() {
			for _, i := range queue {
				if p.outlasted() {
					return
				}
				if ran[i], errs[i] = true, p.Monitor.Run(steps[i].About(), func() error { return p.do(ctx, reading, steps[i]) }); errs[i] != nil {
					return
				}
			}
		})
	}
	acting.Wait()

	p.failures = map[lifecycle.StepID]string{}
	for i, step := range steps {
		switch about := step.About(); {
		case errs[i] != nil:
			p.failures[about.ID()] = errs[i].Error()
			p.announce(ctx, corev1.EventTypeWarning, v1.ReasonStepFailed, about.Message+": "+channel.RootCause(errs[i]).Error())
		case ran[i] && !about.Routine:
			progressed = p.announce(ctx, corev1.EventTypeNormal, about.Reason, about.Message) || progressed
		}
	}
	return progressed
}

func (p *pass) do(ctx context.Context, reading engine.Reading, step lifecycle.Step) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	var err error
	switch step := step.(type) {
	case lifecycle.Note:
	case lifecycle.DeletePod:
		var options []client.DeleteOption
		if step.Force {
			options = append(options, client.GracePeriodSeconds(0))
		} else if step.Hurry {
			options = append(options, client.GracePeriodSeconds(2))
		}
		err = p.remove(ctx, &corev1.Pod{ObjectMeta: p.identify(step.Member, step.UID)}, options...)
	case lifecycle.LabelPod:
		err = p.labelPod(ctx, step.Member, step.UID, map[string]any{v1.LabelRole: step.Role})
	case lifecycle.ResizePod:
		err = p.resizePod(ctx, step)
	case lifecycle.EndResize:
		err = p.endResize(ctx, step)
	case lifecycle.DeleteClaim:
		err = p.removeClaim(ctx, &corev1.PersistentVolumeClaim{ObjectMeta: p.identify(workload.ClaimName(step.Member), step.UID)}, step.Proof)
	case lifecycle.CreateBackup:
		request := &v1.DataBackup{ObjectMeta: p.identify(step.Name, ""), Spec: v1.DataBackupSpec{Target: v1.Target{Kind: p.site.Kind, Name: p.site.Name}}}
		request.Labels = map[string]string{v1.LabelKind: p.site.Kind, v1.LabelCluster: p.site.Name, v1.LabelScheduled: strconv.FormatBool(!step.Kept)}
		err = client.IgnoreAlreadyExists(p.kube.Create(ctx, request))
	case lifecycle.SetStream:
		err = p.setStream(ctx, step)
	case lifecycle.DropBackup:
		err = p.remove(ctx, &v1.DataBackup{ObjectMeta: p.identify(step.Name, step.UID)})
	case lifecycle.Mend:
		if err = step.Proof.Allows(step.Name); err == nil {
			err = channel.Tell(ctx, p.agents, step.IP, protocol.Mend, step.Repair)
		}
	case lifecycle.ResizeClaim:
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: p.identify(workload.ClaimName(step.Member), step.UID)}
		claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(step.Size, resource.BinarySI)}
		var patch []byte
		if patch, err = json.Marshal(claim); err == nil {
			err = p.kube.Patch(ctx, claim, client.RawPatch(types.MergePatchType, patch))
		}
	default:
		return p.send(ctx, reading, step)
	}
	if apierrors.IsConflict(err) {
		return nil // The object that the step was meant for is gone.
	}
	return err
}

// send runs a step that goes to members, and not to Kubernetes.
func (p *pass) send(ctx context.Context, reading engine.Reading, step lifecycle.Step) error {
	switch step.(type) {
	case lifecycle.Call, lifecycle.Certify:
	default:
		if actor, acts := reading.(engine.Actor); acts {
			return actor.Act(ctx, step)
		}
	}
	return p.site.Do(ctx, step)
}

// announce makes an Event and a log line, and reports whether the message is news.
func (p *pass) announce(ctx context.Context, kind, reason, message string) bool {
	maps.DeleteFunc(p.announced, func(_ string, at time.Time) bool { return time.Since(at) > quietTime })
	_, repeated := p.announced[message]
	p.announced[message] = time.Now()
	if !repeated {
		log.FromContext(ctx).Info(message, "reason", reason)
		p.events.Event(p.cluster, kind, reason, message)
	}
	return !repeated
}
