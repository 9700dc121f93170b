package controller

import (
	"context"
	"errors"
	"net"
	"strconv"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/gluster/share"
)

func TestCallsMoveToAWorkingMounterOfThePoolAndStay(t *testing.T) {
	key := channel.Key("the key of the pool in this test")
	api := fake.NewClientBuilder().WithObjects(&corev1.Secret{
		Namespace: "ns", Name: "pool-gluster-keys", Labels: map[string]string{v1.LabelClusterID: "id"},
		Data: map[string][]byte{protocol.KeyEntry: key},
	}).Build()
	mounters := NewMounters(api)
	mounters.port = 0
	start := func(ip, clusterID string, ready corev1.ConditionStatus, failure error) *atomic.Int32 {
		listener, err := net.Listen("tcp", net.JoinHostPort(ip, strconv.Itoa(mounters.port)))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close() })
		mounters.port = listener.Addr().(*net.TCPAddr).Port
		calls, server := &atomic.Int32{}, &channel.Server{}
		channel.Handle(server, share.List, func(context.Context, protocol.Nothing) ([]string, error) {
			calls.Add(1)
			return nil, failure
		})
		go func() { _ = server.Serve(listener, key) }()
		err = api.Create(t.Context(), &corev1.Pod{
			Namespace: "ns", Name: ip, Labels: map[string]string{share.MounterLabel: "pool", v1.LabelClusterID: clusterID},
			Status: corev1.PodStatus{PodIP: ip, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}},
		})
		if err != nil {
			t.Fatal(err)
		}
		return calls
	}
	foreign := start("127.0.0.1", "other", corev1.ConditionTrue, nil)
	unready := start("127.0.0.2", "id", corev1.ConditionFalse, nil)
	broken := start("127.0.0.3", "id", corev1.ConditionTrue, errors.New("not connected"))
	working := start("127.0.0.4", "id", corev1.ConditionTrue, nil)
	for range 3 {
		if _, err := mounters.List(t.Context(), share.Pool{Namespace: "ns", Name: "pool"}); err != nil {
			t.Fatal(err)
		}
	}
	if got := [4]int32{foreign.Load(), unready.Load(), broken.Load(), working.Load()}; got != [4]int32{0, 0, 1, 3} {
		t.Errorf("the foreign, unready, broken and working mounters got %v calls", got)
	}
}
