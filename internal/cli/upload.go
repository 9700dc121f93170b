package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/controller"
	"drover.dev/drover/internal/lifecycle"
)

const (
	partBytes = 1 << 20
	// membersTimeout is how long pods may take to be there.
	membersTimeout = 5 * time.Minute
)

func (p *plugin) uploadCommand() *cobra.Command {
	r := &request{}
	return p.withOutput(r.withWait(&cobra.Command{
		Use: "upload KIND/NAME FILE...", Short: "Send a new cluster the files of its restore.paths from this machine", Args: cobra.MinimumNArgs(2),
		Long: "Send a new cluster the files of its restore.paths from this machine: one file or folder for each, in their order.",
		RunE: func(command *cobra.Command, args []string) error {
			t, err := p.find(command.Context(), args[:1])
			if err == nil {
				err = p.upload(command.Context(), t, args[1:])
			}
			if err != nil {
				return err
			}
			return p.awaitRestored(command.Context(), t, r)
		},
	}))
}

func (p *plugin) upload(ctx context.Context, t target, files []string) error {
	switch restore := v1.DatabaseSpecOf(t.Cluster).Restore; {
	case restore == nil || !restore.Uploaded():
		return fmt.Errorf("%s takes no upload, which needs restore.paths with neither s3 nor claimName", t)
	case len(files) != len(restore.Paths):
		return fmt.Errorf("restore.paths has %d entries, and %d files were named", len(restore.Paths), len(files))
	}
	for _, file := range files {
		if _, err := os.Stat(file); err != nil {
			return err
		}
	}
	state, couriers, err := p.awaitSeeds(ctx, t)
	for i := 0; err == nil && i < len(state.Seeds); i++ {
		seed := state.Seeds[i]
		p.progressScreen().line("sending ", strings.Join(files[:len(seed.Paths)], " and "), " to ", seed.Member)
		err = sendPiece(ctx, couriers[i], state, seed, files)
		files = files[len(seed.Paths):]
	}
	return err
}

// awaitSeeds returns once the operator has chosen the members that take the files, and each answers.
func (p *plugin) awaitSeeds(ctx context.Context, t target) (state *lifecycle.Restoring, couriers []controller.Courier, err error) {
	err = wait.PollUntilContextTimeout(ctx, time.Second, membersTimeout, true, func(context.Context) (bool, error) {
		look, err := p.inspect(ctx, t) // Its tunnels must outlast the polling.
		if err == nil && look.Refusal != nil {
			err = look.Refusal.Err()
		}
		if err == nil && (look.Snapshot.Record.Bootstrapped || look.Snapshot.Record.Restore != nil && look.Snapshot.Record.Restore.Placed) {
			err = fmt.Errorf("the servers of %s have started, and files are restored only into a new cluster", t)
		}
		if err != nil || !look.Snapshot.AwaitsItsPieces() {
			return false, err
		}
		state, couriers = look.Snapshot.Record.Restore, nil
		for _, seed := range state.Seeds {
			if at := slices.IndexFunc(look.Couriers, func(c controller.Courier) bool { return c.Member == seed.Member }); at >= 0 {
				couriers = append(couriers, look.Couriers[at])
			}
		}
		return len(couriers) == len(state.Seeds), nil
	})
	if wait.Interrupted(err) {
		err = fmt.Errorf("the pods of %s are not there; see: kubectl drover explain %s", t, t)
	}
	return state, couriers, err
}

// sendPiece first takes back an earlier upload, so that the files that count are the last that were sent.
func sendPiece(ctx context.Context, to controller.Courier, state *lifecycle.Restoring, seed lifecycle.Seed, files []string) error {
	_, err := controller.Ask(ctx, to, backup.Place, backup.Placement{})
	if err == nil {
		_, err = controller.Ask(ctx, to, backup.Upload, backup.Part{})
	}
	for i := 0; err == nil && i < len(seed.Paths); i++ {
		err = sendTree(ctx, to, files[i], seed.Paths[i])
	}
	if err == nil {
		piece := backup.Placement{Name: state.Name, Location: backup.Location{Uploads: true}, Folder: state.Folder, Group: seed.Group, Paths: seed.Paths}
		_, err = controller.Ask(ctx, to, backup.Place, piece)
	}
	return err
}

func sendTree(ctx context.Context, to controller.Courier, local, remote string) error {
	root, err := filepath.EvalSymlinks(local)
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		within, _ := filepath.Rel(root, name) // The walk stays below the root.
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		return sendFile(ctx, to, file, path.Join(remote, filepath.ToSlash(within)))
	})
}

func sendFile(ctx context.Context, to controller.Courier, from io.Reader, name string) error {
	for part, buffer := (backup.Part{Path: name}), make([]byte, partBytes); ; part.Offset += partBytes {
		count, readErr := io.ReadFull(from, buffer)
		ended := errors.Is(readErr, io.EOF) || errors.Is(readErr, io.ErrUnexpectedEOF)
		if readErr != nil && !ended {
			return readErr
		}
		part.Bytes = buffer[:count]
		if _, err := controller.Ask(ctx, to, backup.Upload, part); err != nil || ended {
			return err
		}
	}
}
