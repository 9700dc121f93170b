package member

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"strings"
	"time"

	"drover.dev/drover/internal/agent"
)

// answer is the part of the command line's XML that is read.
type answer struct {
	// Return is the outcome. The exit code is 0 for most failures.
	Return *int   `xml:"opRet"`
	Error  string `xml:"opErrstr"`
	Peers  []struct {
		Host      string `xml:"hostname"`
		Connected bool   `xml:"connected"`
		State     string `xml:"stateStr"`
	} `xml:"peerStatus>peer"`
	Bricks int `xml:"volInfo>volumes>volume>brickCount"`
	Heals  []struct {
		Brick string `xml:"name"`
		// SplitBrain is "-" for a brick that is down.
		SplitBrain string `xml:"numberOfEntriesInSplitBrain"`
	} `xml:"healInfo>bricks>brick"`
}

func (m *Member) gluster(ctx context.Context, timeout time.Duration, args ...string) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	output, err := m.host.RunTool(ctx, agent.Command{Path: "gluster", Args: append([]string{"--mode=script", "--xml", "--log-level=NONE"}, args...)})
	if ctx.Err() != nil {
		return answer{}, errors.New("glusterd gave no answer in time")
	}
	return parseAnswer([]byte(output), err)
}

func parseAnswer(output []byte, exit error) (a answer, err error) {
	switch start := bytes.Index(output, []byte("<cliOutput>")); {
	case start < 0 || xml.Unmarshal(output[start:], &a) != nil || a.Return == nil:
		return a, errors.New(cmp.Or(strings.Join(strings.Fields(string(output)), " "), fmt.Sprint("the command line said nothing: ", exit)))
	case *a.Return != 0:
		return a, errors.New(cmp.Or(strings.Join(strings.Fields(a.Error), " "), "glusterd gave no reason"))
	}
	return a, nil
}
