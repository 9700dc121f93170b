package member

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"drover.dev/drover/internal/engine/search/node"
)

// api is the server's REST interface on this pod. Each vendor's client refuses the other's server.
type api struct {
	dialect *node.Dialect
	base    string
	client  *http.Client
	// user and password are the agent's own, where it does not log in by certificate. runAs is whom it then acts for, if anyone.
	user, password, runAs string
	// alwaysLocal means that the server needs no parameter to answer from its own state, and warns of one.
	alwaysLocal bool
}

// statusError is an answer other than success.
type statusError struct {
	status int
	reason string
}

func (e *statusError) Error() string { return fmt.Sprintf("%d: %s", e.status, e.reason) }

// nothing is the body of a request that has none, or of a reply that is not read.
type nothing struct{}

func get[Reply any](ctx context.Context, a *api, path string) (Reply, error) {
	return call[Reply](ctx, a, http.MethodGet, path, (*nothing)(nil))
}

func call[Reply, Body any](ctx context.Context, a *api, method, path string, body *Body) (reply Reply, err error) {
	var text []byte
	if body != nil {
		if text, err = json.Marshal(body); err != nil {
			return reply, err
		}
	}
	response, err := a.send(ctx, method, path, text)
	if err != nil {
		return reply, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return reply, failureOf(response)
	}
	if err = json.NewDecoder(response.Body).Decode(&reply); errors.Is(err, io.EOF) && method != http.MethodGet {
		err = nil // Some changes are answered with no body.
	}
	_, _ = io.Copy(io.Discard, response.Body) // Only then is the connection used again.
	return reply, err
}

func (a *api) send(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, a.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if len(body) > 0 {
		request.Header.Set("Content-Type", "application/json")
	}
	if a.password != "" {
		request.SetBasicAuth(a.user, a.password)
	}
	if a.runAs != "" {
		request.Header.Set("es-security-runas-user", a.runAs)
	}
	return a.client.Do(request)
}

func failureOf(response *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	var failure struct {
		Error   serverError
		Message string
	}
	_ = json.Unmarshal(text, &failure) // A proxy or the security plugin may answer in plain text.
	return &statusError{response.StatusCode, cmp.Or(failure.Error.String(), failure.Message, strings.TrimSpace(string(text)))}
}

// serverError is an exception, as the API writes it.
type serverError struct {
	Type, Reason string
	CausedBy     *serverError `json:"caused_by"`
}

func (e serverError) String() string {
	if e.CausedBy == nil {
		return cmp.Or(e.Reason, e.Type)
	}
	return cmp.Or(e.Reason, e.Type) + ": " + e.CausedBy.String()
}

// stateURL asks for parts of this node's own cluster state, with an optional filter.
func (a *api) stateURL(parts, filter string) string {
	var query []string
	if !a.alwaysLocal {
		query = append(query, "local=true")
	}
	if filter != "" {
		query = append(query, "filter_path="+filter)
	}
	return "/_cluster/state/" + parts + "?" + strings.Join(query, "&")
}

// masterTimeout keeps a call from waiting half a minute for a master.
func (a *api) masterTimeout() string { return a.dialect.Master + "_timeout=2s" }

type localNode struct{ id, version string }

func (a *api) localNode(ctx context.Context) (localNode, error) {
	info, err := get[struct {
		Nodes map[string]struct{ Version string }
	}](ctx, a, "/_nodes/_local/_none?filter_path=nodes.*.version")
	for id, self := range info.Nodes {
		version, _, _ := strings.Cut(self.Version, "-")
		return localNode{id, version}, err
	}
	return localNode{}, cmp.Or(err, errors.New("the server does not name itself"))
}

// unknownUUID is what a node reports before its cluster has formed.
const unknownUUID = "_na_"

// localState is the last cluster state that this node has applied.
type localState struct {
	ClusterUUID    string `json:"cluster_uuid"`
	Version        int64  `json:"version"`
	Master         string `json:"master_node"`
	ClusterManager string `json:"cluster_manager_node"`
}

func (s localState) master() string { return cmp.Or(s.ClusterManager, s.Master) }

func (a *api) localState(ctx context.Context) (localState, error) {
	return get[localState](ctx, a, a.stateURL("version,"+a.dialect.Master+"_node", ""))
}
