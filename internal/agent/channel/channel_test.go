package channel

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"drover.dev/drover/internal/agent/protocol"
)

const (
	loopback = "127.0.0.1"

	shout protocol.Verb[string, string] = "test/shout"
)

var ours, theirs = Key("our key"), Key("their key")

func listen(t *testing.T) (listener net.Listener, port int) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", loopback+":0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener, listener.Addr().(*net.TCPAddr).Port
}

// shouter counts the calls that reach it.
func shouter() (*Server, *atomic.Int32) {
	server, calls := &Server{}, &atomic.Int32{}
	Handle(server, shout, func(_ context.Context, word string) (string, error) {
		calls.Add(1)
		switch word {
		case "decline":
			return "", NotDone("declined")
		case "break":
			return "", errors.New("broke halfway")
		}
		return strings.ToUpper(word), nil
	})
	return server, calls
}

func serve(t *testing.T, key Key) (port int, calls *atomic.Int32) {
	t.Helper()
	server, calls := shouter()
	listener, port := listen(t)
	go func() { _ = server.Serve(listener, key) }()
	return port, calls
}

func clientOf(t *testing.T, key Key, port int) *Client {
	t.Helper()
	client, err := TCP{Port: port}.Connect(key, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestCallWithTheSameKey(t *testing.T) {
	port, _ := serve(t, ours)
	if reply, err := Call(t.Context(), clientOf(t, ours, port), loopback, shout, "hello"); err != nil || reply != "HELLO" {
		t.Errorf("got %q, %v", reply, err)
	}
}

func TestAgentRefusesACallerWithAnotherKey(t *testing.T) {
	for name, change := range map[string]func(*tls.Config){
		"another key": func(*tls.Config) {},
		"no key":      func(config *tls.Config) { config.Certificates = nil },
	} {
		port, calls := serve(t, ours)
		client := clientOf(t, theirs, port)
		client.Transport.(*http.Transport).TLSClientConfig.VerifyConnection = nil // Only the agent's check is left to refuse.
		change(client.Transport.(*http.Transport).TLSClientConfig)
		if _, err := Call(t.Context(), client, loopback, shout, "hello"); err == nil || calls.Load() != 0 {
			t.Errorf("%s: error %v, and %d calls got through", name, err, calls.Load())
		}
	}
}

func TestCallerRefusesAnAgentWithAnotherKey(t *testing.T) {
	port, calls := serve(t, theirs)
	// This error is the caller's own; the agent's refusal would arrive as a TLS alert.
	if _, err := Call(t.Context(), clientOf(t, ours, port), loopback, shout, "hello"); !errors.Is(err, errStranger) || calls.Load() != 0 {
		t.Errorf("error %v, and %d calls got through", err, calls.Load())
	}
}

func TestErrorsSayWhetherAnythingMayHaveHappened(t *testing.T) {
	port, _ := serve(t, ours)
	client := clientOf(t, ours, port)
	for _, c := range []struct {
		verb          protocol.Verb[string, string]
		word, message string
		notDone       bool
	}{
		{shout, "decline", "declined", true},
		{shout, "break", "broke halfway", false},
		{"test/from-a-later-release", "hello", "does not know", true},
	} {
		_, err := Call(t.Context(), client, loopback, c.verb, c.word)
		if err == nil || !strings.Contains(err.Error(), c.message) || errors.Is(err, ErrNotDone) != c.notDone {
			t.Errorf("%s %s: got %v, want %q with not done %t", c.verb, c.word, err, c.message, c.notDone)
		}
	}
}

func TestUnreachableAgentHasDoneNothing(t *testing.T) {
	listener, port := listen(t)
	_ = listener.Close()
	if _, err := Call(t.Context(), clientOf(t, ours, port), loopback, shout, "hello"); !errors.Is(err, ErrNotDone) {
		t.Errorf("got %v", err)
	}
}

func TestCallThatIsGivenUpMayHaveHappened(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	server := &Server{}
	Handle(server, shout, func(context.Context, string) (string, error) {
		giveUp()
		<-t.Context().Done()
		return "", nil
	})
	listener, port := listen(t)
	go func() { _ = server.Serve(listener, ours) }()
	if _, err := Call(ctx, clientOf(t, ours, port), loopback, shout, "hello"); err == nil || errors.Is(err, ErrNotDone) {
		t.Errorf("got %v", err)
	}
}

// Running agents and servers hold what an earlier release derived.
func TestDerivationNeverChanges(t *testing.T) {
	if got := ours.Password("drover"); got != "910ef211e8c116e7d9df9889e0d65cb7bb81bd3f7a84250b140b3c3482e94365" {
		t.Errorf("the password is %s", got)
	}
	config, err := ours.tlsConfig()
	if err != nil {
		t.Fatal(err)
	}
	if got := hex.EncodeToString(config.Certificates[0].PrivateKey.(ed25519.PrivateKey).Seed()); got != "10d19a9a3853ce03ecbd4df7063147914f825e42341c23c1fa12e167a6cfa8fc" {
		t.Errorf("the channel's seed is %s", got)
	}
}
