package glustertest

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"drover.dev/drover/test/harness"
)

const (
	fileBytes = 8192
	// writeInterval keeps the files few enough to be read back in seconds.
	writeInterval = 150 * time.Millisecond
	// writeLoop answers each line with what dd complained of, which is nothing once the file is fsynced and closed.
	writeLoop = `mkdir -p /files/ledger; while read -r name value; do
		echo $(yes "$value" | head -c 8192 | dd of="/files/ledger/$name" conv=fsync status=none 2>&1 || echo failed); done`
)

// Files is a ledger of files. One pod writes them, and another checks their sums.
type Files struct {
	*harness.Ledger
	reader   User
	requests io.Writer
	answers  *bufio.Reader

	mutex    sync.Mutex
	written  map[string]string
	failures []string
}

// StartLedger writes until the test ends, all through one shell, so that a mount which dies cannot go unnoticed.
func StartLedger(t *testing.T, writer, reader User) *Files {
	t.Helper()
	shell := exec.CommandContext(t.Context(), "kubectl", "exec", "-i", "--namespace", writer.Pod.Namespace, writer.Pod.Name, "--", "bash", "-c", writeLoop)
	requests, inErr := shell.StdinPipe()
	answers, outErr := shell.StdoutPipe()
	harness.Must(t, errors.Join(inErr, outErr, shell.Start()))
	t.Cleanup(func() { _ = shell.Wait() })
	f := &Files{reader: reader, requests: requests, answers: bufio.NewReader(answers), written: map[string]string{}}
	f.Ledger = harness.StartLedger(t, f)
	f.AwaitWrites(t)
	return f
}

// CheckUnbroken is Check, and also requires that no write has failed. A write may only have waited.
func (f *Files) CheckUnbroken(t *testing.T) harness.Audit {
	t.Helper()
	audit := f.Check(t)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if len(f.failures) > 0 {
		t.Fatalf("%d writes failed, the first at %s", len(f.failures), f.failures[0])
	}
	return audit
}

// ReadBy returns the ledger's files so far as another pod has them, such as one with a restored claim. They can only be read.
func (f *Files) ReadBy(reader User) *Files {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return &Files{reader: reader, written: maps.Clone(f.written)}
}

// Lanes is one, since file names spread over all replica sets by themselves.
func (*Files) Lanes() int { return 1 }

// Key names a file.
func (*Files) Key(_, n int) string { return fmt.Sprint("file-", n) }

// Groups puts all files in one.
func (*Files) Groups(keys []string) ([]string, error) {
	groups := make([]string, len(keys))
	for i := range groups {
		groups[i] = "gluster"
	}
	return groups, nil
}

// Write fills a file with the value, over and over.
func (f *Files) Write(_ context.Context, key, value string) error {
	time.Sleep(writeInterval)
	_, err := fmt.Fprintln(f.requests, key, value)
	var complaint string
	if err == nil {
		complaint, err = f.answers.ReadString('\n')
	}
	if complaint = strings.TrimSpace(complaint); complaint != "" {
		err = errors.New(complaint)
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.written[key] = value; err != nil {
		f.failures = append(f.failures, fmt.Sprintf("%s: %v", time.Now().UTC().Format(time.TimeOnly), err))
	}
	return err
}

// Read gives a file's value if its sum is that of the value's file, and else the sum.
func (f *Files) Read(_ context.Context, keys []string) ([]string, error) {
	listing, err := f.reader.Try("cd ledger; sha256sum file-*")
	if err != nil {
		return nil, err
	}
	sums := map[string]string{}
	for line := range strings.Lines(listing) {
		sum, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		sums[name] = sum
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	values := make([]string, len(keys))
	for i, key := range keys {
		content := bytes.Repeat([]byte(f.written[key]+"\n"), fileBytes)[:fileBytes]
		if values[i] = sums[key]; values[i] == fmt.Sprintf("%x", sha256.Sum256(content)) {
			values[i] = f.written[key]
		}
	}
	return values, nil
}
