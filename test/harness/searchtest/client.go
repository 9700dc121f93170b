package searchtest

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Client calls a cluster's API with what the binding gives.
type Client struct {
	binding map[string]string
	http    *http.Client
}

// NewClient has only the entries of a binding.
func NewClient(binding map[string]string) Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(binding["ca.crt"]))
	return Client{binding, &http.Client{Transport: &http.Transport{
		DialContext:     (&net.Dialer{Timeout: time.Second}).DialContext,
		TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: binding["host"], MinVersion: tls.VersionTLS12},
		// A kept connection would hide which member the Service leads to, and outlive its pod.
		DisableKeepAlives: true,
	}}}
}

// Service is the host that leads to any ready member.
func (c Client) Service() string { return c.binding["host"] }

// StatusError is an answer other than success.
type StatusError struct {
	Status int
	Body   string
}

func (e StatusError) Error() string { return fmt.Sprintf("%d: %.300s", e.Status, e.Body) }

// Do sends a request such as "PUT /index" to a host, and returns the body of a successful answer.
func (c Client) Do(ctx context.Context, timeout time.Duration, host, line, body string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	method, path, _ := strings.Cut(line, " ")
	scheme, _, _ := strings.Cut(c.binding["uri"], ":")
	request, err := http.NewRequestWithContext(ctx, method, scheme+"://"+net.JoinHostPort(host, c.binding["port"])+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	if password := c.binding["password"]; password != "" {
		request.SetBasicAuth(c.binding["username"], password)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = StatusError{response.StatusCode, string(text)}
	}
	return text, err
}

const askTimeout = 5 * time.Second

func ask[Reply any](c Client, pod corev1.Pod, path string) (reply Reply, err error) {
	if pod.Status.PodIP == "" {
		return reply, fmt.Errorf("%s has no IP", pod.Name)
	}
	text, err := c.Do(context.Background(), askTimeout, pod.Status.PodIP, "GET "+path, "")
	if err != nil {
		return reply, err
	}
	return reply, json.Unmarshal(text, &reply)
}
