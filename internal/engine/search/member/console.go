package member

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"drover.dev/drover/internal/engine/search/node"
)

// Connect stands in for the client that these engines lack. It sends the request in args, or else one for each line of input.
func (m *Member) Connect(ctx context.Context, args []string) error {
	setup, configured := m.nextSetup()
	if !configured {
		return errors.New("this node has not been set up yet")
	}
	server := setup.api(func() node.Certificates { return setup.certificates })
	if len(args) > 0 {
		return server.relay(ctx, strings.Join(args, " "))
	}
	fmt.Fprintln(os.Stderr, `Type requests such as GET /_cat/nodes, or PUT /index/_doc/1 {"a": 1}`)
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		if line := strings.TrimSpace(lines.Text()); line != "" {
			if err := server.relay(ctx, line); err != nil {
				fmt.Fprintln(os.Stderr, err)
			}
		}
	}
	return lines.Err()
}

// relay sends "METHOD PATH [BODY]", and prints the answer.
func (a *api) relay(ctx context.Context, line string) error {
	method, rest, _ := strings.Cut(line, " ")
	path, body, _ := strings.Cut(strings.TrimSpace(rest), " ")
	if path == "" {
		return errors.New("a request is a method, a path and perhaps a body")
	}
	response, err := a.send(ctx, strings.ToUpper(method), "/"+strings.TrimPrefix(path, "/"), []byte(body))
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	_, err = io.Copy(os.Stdout, response.Body)
	if fmt.Println(); response.StatusCode >= http.StatusBadRequest {
		return errors.New(response.Status)
	}
	return err
}
