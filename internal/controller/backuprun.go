package controller

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/lifecycle"
)

// longestAttempt ends one that hangs, as on a frozen claim, since no later backup would begin.
const longestAttempt = 24 * time.Hour

// sharingAttempts are those that build on earlier snapshots. Later ones make a full copy, so that no fault of a repository stops all backups.
const sharingAttempts = 3

// backupRun is one attempt at a backup. It runs beside the loop, and nothing of it is kept: a new operator starts another.
type backupRun struct {
	attempt lifecycle.BackupAttempt
	store   v1.Store
	cancel  context.CancelCauseFunc

	// done is closed once the rest is set.
	done    chan struct{}
	summary backup.Summary
	err     error
	// left names the backups that retention has kept. It is nil if that failed, or did not run.
	left     []string
	pruneErr error
	// tidyErr is why the snapshots of backups that have gone still take space.
	tidyErr error
}

func (r *backupRun) state() *lifecycle.BackupAttempt {
	if r == nil {
		return nil
	}
	attempt := r.attempt
	select {
	case <-r.done:
		attempt.Ended, attempt.Err = true, r.err
	default:
	}
	return &attempt
}

// backupWork is all that an attempt takes from the pass that starts it.
type backupWork struct {
	at   backup.Location
	rule backup.Rule
	// copied means that the request has run before, so its backup is only looked up.
	copied   bool
	manifest backup.Manifest
	// orders, savers and volumes go with the manifest's pieces. A volume is empty unless the piece is a claim.
	orders  []backup.Order
	savers  []Courier
	volumes []string
	live    client.Reader
	// helpers are all members, where the engine writes to the store by itself.
	helpers []Courier
}

func (p *pass) startBackup(request *v1.DataBackup, attempt *lifecycle.BackupAttempt, snapshot *lifecycle.Snapshot) {
	rules, at, sources := p.spec.database.Backup, p.store, attempt.Sources
	run := &backupRun{attempt: *attempt, store: rules.Store, done: make(chan struct{})}
	work := &backupWork{at: at, rule: p.retentionFor(rules, snapshot.Now), copied: copied(request), live: p.live}
	work.manifest.Summary = backup.Summary{
		Name: request.Name, Request: string(request.UID), Kind: p.site.Kind, Namespace: p.site.Namespace, Cluster: p.site.Name, ClusterID: p.backupID(),
		Distribution: p.record.Ran.Distribution, Version: p.record.Ran.Version, Began: snapshot.Now.UTC(),
		Folder: backup.Folder(request.Name, p.backupID(), strings.ToLower(rand.Text()[:10])),
	}
	for _, source := range sources {
		work.manifest.Pieces, work.savers = append(work.manifest.Pieces, source.Piece), append(work.savers, p.courier(source.Member))
		work.orders = append(work.orders, backup.Order{
			Location: at, Folder: work.manifest.Folder, Group: source.Group, After: source.After, Compress: rules.Compression != "", Share: source.Share,
		})
		work.volumes = append(work.volumes, source.Volume)
	}
	for _, m := range snapshot.Members {
		if sources[0].Group == "" && m.Agent != nil && m.Pod.Ready {
			work.helpers = append(work.helpers, p.courier(m))
		}
	}
	if sources[0].Group == "" && attempt.Number < sharingAttempts {
		work.orders[0].Series = work.manifest.Series()
	}
	ctx, expire := context.WithTimeoutCause(p.lifetime, longestAttempt, protocol.Lasting("it has not ended within a day"))
	ctx, run.cancel = context.WithCancelCause(ctx)
	p.backups.run = run
	go func(r *reconciler, name types.NamespacedName) {
		defer r.poke(name)
		defer close(run.done)
		defer expire()
		run.err = r.Monitor.Run(lifecycle.About{Reason: "BackUp"}, func() (err error) {
			run.summary, err = work.save(ctx)
			return err
		})
		if run.err == nil && !work.copied {
			run.left, run.pruneErr = r.applyRetention(ctx, work.savers[0], at, run.summary.Folder, work.rule)
			run.tidyErr = work.tidy(ctx)
		} else if run.err != nil && ctx.Err() != nil {
			run.err = context.Cause(ctx)
		}
	}(p.kind, p.name(p.site.Name))
}

func (w *backupWork) save(ctx context.Context) (backup.Summary, error) {
	switch earlier, err := Ask(ctx, w.savers[0], backup.Find, backup.Ref{Location: w.at, Name: w.manifest.Name}); {
	case err != nil:
		return backup.Summary{}, err
	case earlier != nil && (earlier.Request == w.manifest.Request || w.copied): // An earlier attempt got through.
		return *earlier, nil
	case w.copied:
		return backup.Summary{}, protocol.Lasting("this is a copy of a DataBackup that has run before, and %s has no backup of its name", w.at)
	case earlier != nil:
		return backup.Summary{}, protocol.Lasting("%s already has a backup named %s, from %s, which stays as it is; choose another name",
			w.at, earlier.Name, earlier.Began.Format(time.RFC3339))
	}
	if err := prepareAll(ctx, w.helpers, w.at); err != nil {
		return backup.Summary{}, err
	}
	if err := w.savePieces(ctx); err != nil {
		return backup.Summary{}, err
	}
	return Ask(ctx, w.savers[0], backup.Commit, backup.Draft{Location: w.at, Manifest: w.manifest})
}

// savePieces has all savers work at once, each at one piece after another. It completes the manifest.
func (w *backupWork) savePieces(ctx context.Context) error {
	queues := map[string][]int{}
	for i, saver := range w.savers {
		queues[saver.Member] = append(queues[saver.Member], i)
	}
	files, gone := make([][]backup.File, len(w.orders)), make([]bool, len(w.orders))
	group, ctx := errgroup.WithContext(ctx)
	for _, queue := range queues {
		group.Go(func() (err error) {
			for _, i := range queue {
				if files[i], gone[i], err = w.savePiece(ctx, i); err != nil {
					break
				}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var pieces []backup.Piece
	for i, piece := range w.manifest.Pieces {
		if !gone[i] {
			pieces = append(pieces, piece)
		}
	}
	if w.manifest.Pieces, w.manifest.Files = pieces, slices.Concat(files...); len(pieces) == 0 {
		return errors.New("all claims were deleted meanwhile")
	}
	return nil
}

// savePiece leaves out a claim that was deleted meanwhile, of which only some files may have been left to save.
func (w *backupWork) savePiece(ctx context.Context, i int) (files []backup.File, gone bool, err error) {
	files, err = Ask(ctx, w.savers[i], backup.Save, w.orders[i])
	if w.volumes[i] == "" {
		return files, false, err
	}
	gone, doubt := released(ctx, w.live, w.volumes[i])
	if gone {
		return nil, true, nil
	}
	return files, false, cmp.Or(err, doubt)
}

// tidy passes over an old agent, which has shared no repository.
func (w *backupWork) tidy(ctx context.Context) error {
	if len(w.helpers) == 0 {
		return nil
	}
	_, err := Ask(ctx, w.savers[0], backup.Tidy, backup.Tidying{Location: w.at, ClusterID: w.manifest.ClusterID})
	if errors.Is(err, channel.ErrUnknownVerb) {
		return nil
	}
	return err
}
