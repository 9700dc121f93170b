package zktest

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/test/harness"
)

const askTimeout = 2 * time.Second

var quiet = zk.WithLogger(log.New(io.Discard, "", 0))

// Member is what one server says of itself.
type Member struct {
	Pod corev1.Pod
	// Silent is why it gave no answer.
	Silent error
	// Mode is empty when it does not serve.
	Mode, Version string
	binding       map[string]string
}

// Survey is all members, ordered by name.
type Survey []Member

// Address is where clients reach a pod.
func Address(pod corev1.Pod) string {
	for _, port := range pod.Spec.Containers[0].Ports {
		if port.Name == "client" {
			return net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(int(port.ContainerPort)))
		}
	}
	return net.JoinHostPort(pod.Status.PodIP, "2181")
}

// addressBy is Address for a client with this binding. A pod lists the port that the spec had when it was made.
func addressBy(binding map[string]string, pod corev1.Pod) string {
	if binding["port"] == "" {
		return Address(pod)
	}
	return net.JoinHostPort(pod.Status.PodIP, binding["port"])
}

// Say sends a four-letter word, and returns the answer.
func Say(address string, secure *tls.Config, word string) (string, error) {
	conn, err := harness.Dial(context.Background(), address, secure, askTimeout/2)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(askTimeout))
	if _, err := io.WriteString(conn, word); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(conn)
	return string(answer), err
}

var serverReport = regexp.MustCompile(`(?s)Zookeeper version: ([\d.]+).*\nMode: (\w+)`)

// Ask asks one server.
func Ask(pod corev1.Pod, binding map[string]string) Member {
	if pod.Status.PodIP == "" {
		return Member{Pod: pod, Silent: errors.New("it has no IP")}
	}
	answer, err := Say(addressBy(binding, pod), secure(binding), "srvr")
	if found := serverReport.FindStringSubmatch(answer); found != nil {
		return Member{Pod: pod, Version: found[1], Mode: found[2], binding: binding}
	}
	return Member{Pod: pod, Silent: err}
}

func survey(pods []corev1.Pod, binding map[string]string) Survey {
	members := make(Survey, len(pods))
	var asking sync.WaitGroup
	for i, pod := range pods {
		asking.Go(func() { members[i] = Ask(pod, binding) })
	}
	asking.Wait()
	return members
}

// In returns the members that are in a mode: leader, follower or observer.
func (s Survey) In(mode string) Survey {
	return slices.DeleteFunc(slices.Clone(s), func(m Member) bool { return m.Mode != mode })
}

// Pods returns the members' pods.
func (s Survey) Pods() (pods []corev1.Pod) {
	for _, m := range s {
		pods = append(pods, m.Pod)
	}
	return pods
}

func (s Survey) String() string {
	var text strings.Builder
	for _, m := range s {
		fmt.Fprintf(&text, "%s at %s: mode %q, silent: %v\n", m.Pod.Name, m.Pod.Status.PodIP, m.Mode, m.Silent)
	}
	return text.String()
}

var serverEntry = regexp.MustCompile(`(?m)^server\.\d+=([^.:]+)\S*?:(participant|observer)`)

// seats reads the membership, by pod. It opens a session, and so also proves that a quorum commits writes.
func (s Survey) seats() (map[string]string, error) {
	leaders := s.In("leader")
	if len(leaders) == 0 {
		return nil, fmt.Errorf("none leads:\n%s", s)
	}
	session, _, err := zk.Connect([]string{addressBy(leaders[0].binding, leaders[0].Pod)}, 2*askTimeout, quiet, dialing(func() map[string]string { return leaders[0].binding }))
	if err != nil {
		return nil, err
	}
	defer func() { go session.Close() }()
	defer time.AfterFunc(askTimeout, session.Close).Stop()
	if err := logIn(session, leaders[0].binding); err != nil {
		return nil, fmt.Errorf("%s takes no login: %w", leaders[0].Pod.Name, err)
	}
	text, _, err := session.Get("/zookeeper/config")
	if err != nil {
		return nil, fmt.Errorf("%s opens no session: %w", leaders[0].Pod.Name, err)
	}
	seats := map[string]string{}
	for _, entry := range serverEntry.FindAllStringSubmatch(string(text), -1) {
		seats[entry[1]] = entry[2]
	}
	return seats, nil
}
