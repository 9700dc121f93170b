package glustertest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"drover.dev/drover/test/harness"
)

const (
	copies        = 3
	surveyTimeout = 8 * time.Second
	names         = `volume=$(ls /data/glusterd/vols); brick=$(sed -n 's/^path=//p' /data/glusterd/vols/*/bricks/"$HOSTNAME":*); `
)

func execIn(ctx context.Context, namespace, pod, script string) (string, error) {
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, "kubectl", "exec", "--namespace", namespace, pod, "--", "bash", "-euo", "pipefail", "-c", script)
	command.Stderr, command.WaitDelay = &complaint, time.Second
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("in %s: %w: %s", pod, err, bytes.TrimSpace(complaint.Bytes()))
	}
	return strings.TrimSpace(string(output)), err
}

// brickState is what a mount finds of one brick.
type brickState struct {
	host      string
	connected bool
}

// askMount prints each brick as the FUSE client itself sees it, in the order of the volume.
const askMount = `cd /drover-node/mount/.meta/graphs/active
	for brick in $(ls | grep -- '-client-[0-9]*$' | sort -V); do echo $(cat $brick/options/remote-host) $(grep -c '^connected = 1' $brick/private); done`

// survey asks the mounts in turn until one reaches a brick. It is nil when none does.
func (p *Pool) survey() []brickState {
	mounters, _ := harness.Kube.CoreV1().Pods(p.Namespace.Name).List(context.Background(), metav1.ListOptions{LabelSelector: "drover.dev/mounter-of=" + p.Name})
	slices.SortFunc(mounters.Items, func(a, b corev1.Pod) int { return strings.Compare(a.Spec.NodeName, b.Spec.NodeName) })
	for _, pod := range mounters.Items {
		ctx, cancel := context.WithTimeout(context.Background(), surveyTimeout)
		output, _ := execIn(ctx, pod.Namespace, pod.Name, askMount)
		cancel()
		var bricks []brickState
		for line := range strings.Lines(output) {
			host, connected, _ := strings.Cut(strings.TrimSpace(line), " ")
			bricks = append(bricks, brickState{host, connected == "1"})
		}
		if slices.ContainsFunc(bricks, func(b brickState) bool { return b.connected }) {
			return bricks
		}
	}
	return nil
}

func (p *Pool) brickRuns(pod string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), surveyTimeout)
	defer cancel()
	_, err := execIn(ctx, p.Namespace.Name, pod, names+`kill -0 $(cat /var/run/gluster/vols/*/"$HOSTNAME"-*"${brick##*/}".pid)`)
	return err == nil
}

// healed asks Gluster's own tool, which leaves out files that are only being written.
func (p *Pool) healed(bricks int) error {
	ctx, cancel := context.WithTimeout(context.Background(), surveyTimeout)
	defer cancel()
	summary, err := execIn(ctx, p.Namespace.Name, p.Member(0), names+`timeout 7 gluster volume heal "$volume" info summary`)
	if err == nil && strings.Count(summary+"\n", "in heal pending: 0\n") != bricks {
		return errors.New(summary)
	}
	return err
}

func (p *Pool) truth(state harness.State) (harness.Truth, error) {
	var want struct {
		Members int `json:"members"`
	}
	pods, err := p.ListPods()
	if err = errors.Join(err, json.Unmarshal(state.Spec, &want)); err != nil {
		return harness.Truth{}, err
	}
	bricks, truth := p.survey(), harness.Truth{NotServing: map[string]error{}}
	for _, pod := range pods {
		truth.NotServing[pod.Name] = errors.New("no client reaches a brick of " + pod.Name)
		// With no quorum a mount shows nothing at all, not even of the brick that it reaches.
		if bricks == nil && p.brickRuns(pod.Name) {
			truth.NotServing[pod.Name] = nil
		}
		if pod.DeletionTimestamp != nil {
			truth.Unready = errors.New(pod.Name + " is being deleted")
		}
	}
	if len(bricks) != want.Members {
		truth.Unready = fmt.Errorf("the volume has %d bricks, not %d", len(bricks), want.Members)
	}
	for _, b := range bricks {
		if b.connected {
			truth.NotServing[b.host] = nil
		} else {
			truth.Unready = errors.New("no client reaches a brick of " + b.host)
		}
	}
	// The question is slow while there is much to heal, and only a claim of Ready needs its answer.
	if truth.Unready == nil && state.Status.Is(harness.Ready) {
		truth.Unready = p.healed(len(bricks))
	}
	if bricks == nil {
		truth.Unavailable = errors.New("no client reaches any brick")
	}
	for set := range slices.Chunk(bricks, copies) {
		if up := slices.DeleteFunc(slices.Clone(set), func(b brickState) bool { return !b.connected }); len(up) < copies-1 {
			truth.Unavailable = fmt.Errorf("this set has no quorum: %+v", set)
		}
	}
	return truth, nil
}
