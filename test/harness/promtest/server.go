// Package promtest runs a real Prometheus that scrapes what the chart's PodMonitors select.
package promtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"

	"drover.dev/drover/test/harness"
)

// Server is a Prometheus on the loopback interface.
type Server struct {
	address, folder string
	monitors        []Monitor
}

// Start runs the program until the test ends. It scrapes nothing before Discover.
func Start(t *testing.T, program, rulesFile string, monitors []Monitor) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	s := &Server{address: listener.Addr().String(), folder: t.TempDir(), monitors: monitors}
	var jobs []job
	for _, monitor := range monitors {
		jobs = append(jobs, monitor.job(s.targetsFile(monitor)))
	}
	config := filepath.Join(s.folder, "config.yaml")
	writeJSON(t, config, map[string]any{"global": map[string]string{"evaluation_interval": "2s"}, "rule_files": []string{rulesFile}, "scrape_configs": jobs})

	command := exec.Command(program, "--config.file", config, "--storage.tsdb.path", filepath.Join(s.folder, "data"),
		"--web.listen-address", s.address, "--log.level", "warn")
	command.Stderr = t.Output()
	harness.Must(t, listener.Close())
	harness.Must(t, command.Start())
	t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
	harness.Await(t, "Prometheus to start", func() error { _, err := s.Query("vector(1)"); return err })
	return s
}

func (s *Server) targetsFile(monitor Monitor) string {
	return filepath.Join(s.folder, monitor.Metadata.Name+".json")
}

// writeJSON renames, so that Prometheus never reads half a file.
func writeJSON(t *testing.T, path string, value any) {
	t.Helper()
	text, err := json.Marshal(value)
	harness.Must(t, err)
	harness.Must(t, os.WriteFile(path+".new", text, 0o600))
	harness.Must(t, os.Rename(path+".new", path))
}

// Discover makes targets of the pods that the monitors select now.
func (s *Server) Discover(t *testing.T, kube kubernetes.Interface) {
	t.Helper()
	for _, monitor := range s.monitors {
		targets, err := monitor.targets(t.Context(), kube)
		harness.Must(t, err)
		writeJSON(t, s.targetsFile(monitor), targets)
	}
}

func get[T any](s *Server, path string) (T, error) {
	var reply struct {
		Data  T
		Error string
	}
	response, err := (&http.Client{Timeout: 20 * time.Second}).Get("http://" + s.address + "/api/v1/" + path)
	if err != nil {
		return reply.Data, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || response.StatusCode != http.StatusOK {
		return reply.Data, errors.Join(fmt.Errorf("%s %s", response.Status, reply.Error), err)
	}
	return reply.Data, nil
}

// Query returns the labels of each series that the expression gives now. A value that is not a number counts as none.
func (s *Server) Query(expression string) ([]map[string]string, error) {
	data, err := get[struct {
		Result []struct {
			Metric map[string]string
			Value  [2]json.RawMessage
		}
	}](s, "query?query="+url.QueryEscape(expression))
	var series []map[string]string
	for _, sample := range data.Result {
		if string(sample.Value[1]) != `"NaN"` {
			series = append(series, sample.Metric)
		}
	}
	return series, err
}

// Target is a pod's port, and how its last scrape went.
type Target struct {
	Labels            map[string]string
	Health, LastError string
}

// Targets returns all that are being scraped.
func (s *Server) Targets() ([]Target, error) {
	data, err := get[struct{ ActiveTargets []Target }](s, "targets?state=active")
	return data.ActiveTargets, err
}

// Rule is an alerting rule, and how its last evaluation went.
type Rule struct {
	Name, Health, LastError string
	Alerts                  []struct{ Labels map[string]string }
}

// Rules returns all that are loaded.
func (s *Server) Rules() ([]Rule, error) {
	data, err := get[struct{ Groups []struct{ Rules []Rule } }](s, "rules")
	var rules []Rule
	for _, group := range data.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules, err
}
