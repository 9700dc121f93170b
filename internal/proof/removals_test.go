package proof

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// removal matches the calls that delete, truncate or overwrite: files, Kubernetes objects, objects in a bucket, and a server's data.
var removal = regexp.MustCompile(`\b(os|vfs)\.(Remove|RemoveAll|Rename|Truncate)\(|\.Truncate\(|\bRmdir\(|\b(kube|cache|client)\.Delete\(|` +
	`\.RemoveObject|\b[rR]oot\.(Remove|RemoveAll|Rename)\(|http\.MethodDelete|(?i:flush(all|db))|ClusterReset|"CLUSTER", "RESET"`)

// withoutProof lists each file that has such a call, with why that needs no Proof there.
var withoutProof = map[string]string{
	"agent/aside.go":                        "moves files within the volume",
	"agent/container.go":                    "replaces the agent's binary",
	"engine/gluster/member/kernel.go":       "removes a program from the container",
	"agent/landing.go":                      "clears its staging folder, and moves a backup onto a volume where no server has run",
	"agent/inbox.go":                        "drops an earlier upload of files that are still on the person's machine",
	"agent/notes.go":                        "removes notes",
	"backup/store/claim.go":                 "carries out a proven expiry, a person's command, or the sweep of an attempt that has no manifest",
	"backup/store/s3.go":                    "as backup/store/claim.go",
	"cli/backup.go":                         "deletes a DataBackup at a person's command",
	"cli/clone.go":                          "deletes its own copy of a Secret",
	"engine/redis/files/rewind.go":          "cuts a copy that has just been fetched",
	"controller/deletion.go":                "deletes objects, and a claim only with a proof",
	"convert/bitnamiredis.go":               "only names the commands that a chart turns off",
	"csi/node/mounts.go":                    "removes an empty mount point",
	"csi/node/run.go":                       "removes a socket",
	"csi/provisioner/provision.go":          "deletes a PersistentVolume that was never bound",
	"csi/provisioner/reclaim.go":            "deletes a PersistentVolume whose directory has gone",
	"engine/gluster/member/disk.go":         "sets a brick aside",
	"engine/gluster/member/logs.go":         "trims logs",
	"engine/gluster/member/store.go":        "removes definitions that peers send again",
	"engine/gluster/mounter/directories.go": "removes a directory only if the kernel finds it empty",
	"engine/gluster/mounter/restore.go":     "renames the draft of a restore, to a name that nothing has",
	"engine/redis/files/repair.go":          "removes its own drafts",
	"engine/redis/files/snapshot.go":        "cuts a copy",
	"engine/redis/member/damage.go":         "moves a salvage into the place of files that were set aside",
	"engine/redis/member/trial.go":          "removes the folder of a throwaway server",
	"engine/search/member/actions.go":       "clears voting exclusions",
	"engine/search/member/backup.go":        "ends its own snapshots, deletes others with a proof, and deletes indices of a restore's earlier attempt, which no client could reach",
	"engine/search/member/plugins.go":       "removes archives of plugins that the spec no longer names",
	"engine/search/member/securityindex.go": "removes users and roles that it made, and that have left the spec",
	"engine/search/member/start.go":         "removes a copy of the image's config",
	"engine/zookeeper/member/conf.go":       "removes memberships that are superseded or can never commit",
	"engine/zookeeper/member/damage.go":     "as engine/redis/member/damage.go"}

func TestEveryRemovalIsListed(t *testing.T) {
	unused := maps.Clone(withoutProof)
	err := fs.WalkDir(os.DirFS(".."), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || filepath.Dir(path) == "proof" {
			return err
		}
		source, err := os.ReadFile(filepath.Join("..", path))
		if call := removal.Find(source); call != nil {
			if delete(unused, path); withoutProof[path] == "" {
				t.Errorf("%s has %s; pass that through this package, or list why it cannot lose data", path, call)
			}
		}
		return err
	})
	if err != nil || len(unused) > 0 {
		t.Errorf("listed for nothing: %v; %v", unused, err)
	}
}
