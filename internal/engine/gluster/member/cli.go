package member

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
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

func gluster(ctx context.Context, timeout time.Duration, args ...string) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	command := exec.CommandContext(ctx, "gluster", append([]string{"--mode=script", "--xml", "--log-level=NONE"}, args...)...)
	// Some commands start a helper, which would go on loading the bricks after the time is up.
	command.SysProcAttr, command.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	output, err := command.CombinedOutput()
	if ctx.Err() != nil {
		return answer{}, errors.New("glusterd gave no answer in time")
	}
	return parseAnswer(output, err)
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
