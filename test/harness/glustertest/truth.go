package glustertest

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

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

// brickState is what a client of Gluster's own finds of one brick.
type brickState struct {
	Name   string `xml:"name"`
	Status string `xml:"status"`
	// Pending leaves out files that are only being written.
	Pending string `xml:"numberOfEntriesInHealPending"`
}

func (b brickState) host() string    { return strings.Split(b.Name, ":")[0] }
func (b brickState) connected() bool { return b.Status == "Connected" }

// survey asks through the first member that gives an answer. It is nil when none does.
func survey(pods []corev1.Pod) []brickState {
	for _, pod := range pods {
		if !harness.PodReady(pod) {
			continue
		}
		ctx, cancel := context.WithTimeout(context.Background(), surveyTimeout)
		output, err := execIn(ctx, pod.Namespace, pod.Name, names+`timeout 7 gluster --xml volume heal "$volume" info summary`)
		cancel()
		var answer struct {
			Bricks []brickState `xml:"healInfo>bricks>brick"`
		}
		if err == nil && xml.Unmarshal([]byte(output), &answer) == nil && slices.ContainsFunc(answer.Bricks, brickState.connected) {
			return answer.Bricks
		}
	}
	return nil
}

func (p *Pool) truth(state harness.State) (harness.Truth, error) {
	var want struct {
		Members int `json:"members"`
	}
	pods, err := p.ListPods()
	if err = errors.Join(err, json.Unmarshal(state.Spec, &want)); err != nil {
		return harness.Truth{}, err
	}
	bricks, truth := survey(pods), harness.Truth{NotServing: map[string]error{}}
	for _, pod := range pods {
		truth.NotServing[pod.Name] = errors.New("no client reaches a brick of " + pod.Name)
		if pod.DeletionTimestamp != nil {
			truth.Unready = errors.New(pod.Name + " is being deleted")
		}
	}
	if len(bricks) != want.Members {
		truth.Unready = fmt.Errorf("the volume has %d bricks, not %d", len(bricks), want.Members)
	}
	for _, b := range bricks {
		if b.connected() {
			truth.NotServing[b.host()] = nil
		}
		if !b.connected() || b.Pending != "0" {
			truth.Unready = fmt.Errorf("%s is %s, with %s heals pending", b.Name, b.Status, b.Pending)
		}
	}
	if bricks == nil {
		truth.Unavailable = errors.New("no client reaches any brick")
	}
	for set := range slices.Chunk(bricks, copies) {
		if up := slices.DeleteFunc(slices.Clone(set), func(b brickState) bool { return !b.connected() }); len(up) < copies-1 {
			truth.Unavailable = fmt.Errorf("this set has no quorum: %+v", set)
		}
	}
	return truth, nil
}
