package v1

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DatabaseSpec holds the fields of the kinds that can be backed up.
type DatabaseSpec struct {
	// Backup says where backups go, when they are made and how many are kept.
	// +optional
	Backup *Backup `json:"backup,omitempty"`

	// Restore fills a new cluster from a backup. It is used only before the cluster first forms.
	// +optional
	Restore *Restore `json:"restore,omitempty"`
}

// DatabaseSpecOf is empty for a kind that has no backups.
func DatabaseSpecOf(cluster Cluster) *DatabaseSpec {
	if database, is := cluster.(interface{ DatabaseSpec() *DatabaseSpec }); is {
		return database.DatabaseSpec()
	}
	return &DatabaseSpec{}
}

// Store is where backups are kept.
type Store struct {
	// S3 is a bucket of an S3-compatible server, which the cluster's pods must be able to reach.
	// +optional
	S3 *S3 `json:"s3,omitempty"`

	// ClaimName, in place of s3, is a ReadWriteMany claim. Every pod mounts it, so a change restarts them.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +optional
	ClaimName string `json:"claimName,omitempty"`
}

// S3 is a place in a bucket.
// +kubebuilder:validation:XValidation:rule="!has(self.kmsKeyID) || has(self.encryption) && self.encryption == 'aws:kms'",message="kmsKeyID goes with encryption: aws:kms"
// +kubebuilder:validation:XValidation:rule="!has(self.keys) || has(self.secretName)",message="keys goes with secretName"
type S3 struct {
	// Endpoint is the server's URL with no path, such as https://s3.example.com. Amazon's when absent.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule=`self.matches('^https?://[^/@?#\\s]+/?$')`,message="must be http:// or https:// and a host, with no path and no password"
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// Region of the bucket. The server is asked for it when absent.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[-_A-Za-z0-9]*$`
	// +optional
	Region string `json:"region,omitempty"`

	// Bucket must exist.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-._A-Za-z0-9]{1,61}[A-Za-z0-9]$`
	Bucket string `json:"bucket"`

	// Prefix is the folder in the bucket. Clusters that share one also share the names of backups.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule=`self.matches('^/?([-_=A-Za-z0-9][-._=A-Za-z0-9]*/?)*$')`,message="may hold letters, digits, -, _, = and dots, with / between folders"
	// +optional
	Prefix string `json:"prefix,omitempty"`

	// SecretName is a Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
	// It may also have AWS_SESSION_TOKEN, and ca.crt for a server with a private authority.
	// When absent, members use the workload identity of their ServiceAccount.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	SecretName string `json:"secretName,omitempty"`

	// Keys names other entries of that Secret.
	// +optional
	Keys S3Keys `json:"keys,omitzero"`

	// Addressing puts the bucket's name in the path or in the host. When absent, it is in the host for Amazon, Google and Alibaba.
	// +kubebuilder:validation:Enum=Path;VirtualHost
	// +optional
	Addressing string `json:"addressing,omitempty"`

	// Encryption asks the server to encrypt what is written. The bucket's default holds when absent.
	// +kubebuilder:validation:Enum=AES256;"aws:kms"
	// +optional
	Encryption string `json:"encryption,omitempty"`

	// KMSKeyID is the key for aws:kms. The server chooses one when absent.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^[-_:/.A-Za-z0-9]+$`
	// +optional
	KMSKeyID string `json:"kmsKeyID,omitempty"`
}

// S3Keys are the entries of a Secret that hold the login.
type S3Keys struct {
	// AccessKeyID is "AWS_ACCESS_KEY_ID" when absent.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	// +optional
	AccessKeyID string `json:"accessKeyID,omitempty"`

	// SecretAccessKey is "AWS_SECRET_ACCESS_KEY" when absent.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	// +optional
	SecretAccessKey string `json:"secretAccessKey,omitempty"`
}

// Backup is a cluster's plan for backups.
// +kubebuilder:validation:XValidation:rule="has(self.s3) != has(self.claimName)",message="give one of s3 and claimName"
type Backup struct {
	Store `json:",inline"`

	// Schedule is a cron line in UTC, such as "0 3 * * *". It may begin with CRON_TZ=Europe/Paris, or be "@every 6h".
	// When absent, only a DataBackup makes a backup.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Schedule string `json:"schedule,omitempty"`

	// Keep is how many of this cluster's scheduled backups stay. Older ones go once a new one is whole, unless they are being restored.
	// Backups made by hand never go. All stay when this and keepFor are absent.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Keep int32 `json:"keep,omitempty"`

	// KeepFor is how long a scheduled backup stays, such as 720h. Beside keep, a backup stays while either holds it.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}[hms])+$') && duration(self) >= duration('1s')",message="must be a duration in h, m or s, such as 720h for 30 days"
	// +optional
	KeepFor *metav1.Duration `json:"keepFor,omitempty"`

	// Continuous streams the log of a Redis, RedisCluster or ZooKeeper to the store, so that any second can be restored.
	// Logs stay for keepFor, or 7 days.
	// +optional
	Continuous bool `json:"continuous,omitempty"`

	// Compression packs each file as it is written. Files are stored as they are when absent.
	// +kubebuilder:validation:Enum=zstd
	// +optional
	Compression string `json:"compression,omitempty"`
}

// Latest is the Time of the last moment that a continuous backup has.
const Latest = "latest"

// Restore names a backup, a time, or files that Drover did not write. With neither s3 nor claimName, the DataBackup of that name says where
// a backup is, logs are looked for in the store of spec.backup, and files are sent with `kubectl drover upload`.
// +kubebuilder:validation:XValidation:rule="[has(self.backupName), has(self.time), has(self.paths)].exists_one(given, given)",message="give either backupName or paths or time"
// +kubebuilder:validation:XValidation:rule="!has(self.cluster) || has(self.time)",message="cluster goes with time"
// +kubebuilder:validation:XValidation:rule="!has(self.snapshot) || has(self.paths)",message="snapshot goes with paths"
// +kubebuilder:validation:XValidation:rule="!has(self.s3) || !has(self.claimName)",message="give at most one of s3 and claimName"
type Restore struct {
	// BackupName is the name of the DataBackup that made it.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +optional
	BackupName string `json:"backupName,omitempty"`

	// Time is in RFC 3339, such as 2030-01-31T23:59:00Z, or "latest". The cluster gets every write of a continuous backup from before that second.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=40
	// +optional
	Time string `json:"time,omitempty"`

	// Cluster says whose logs, as NAME, NAMESPACE/NAME or a cluster ID. When absent, it is this one's namesake, or the only one in the store.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Cluster string `json:"cluster,omitempty"`

	// Paths are within the prefix or the claim. Redis: an RDB file. RedisCluster: one for each shard. ZooKeeper: one server's
	// dataDir, and its dataLogDir if it has one. SearchCluster: the folder of a snapshot repository, or "." for all of the store.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=512
	// +listType=atomic
	// +optional
	Paths []string `json:"paths,omitempty"`

	// Snapshot is one in the repository of a SearchCluster's paths. It is the latest that is whole when absent.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Snapshot string `json:"snapshot,omitempty"`

	Store `json:",inline"`
}

// Name is what status calls that which is restored.
func (r *Restore) Name() string {
	switch len(r.Paths) {
	case 0:
		return cmp.Or(r.BackupName, r.Time)
	case 1:
		return r.Paths[0]
	}
	return fmt.Sprintf("%s and %d more", r.Paths[0], len(r.Paths)-1)
}

// Uploaded reports whether the files come from a person's machine.
func (r *Restore) Uploaded() bool { return len(r.Paths) > 0 && r.Store == Store{} }

// BackupSummary is what a cluster's DataBackups say.
type BackupSummary struct {
	// LastName is the last good backup.
	// +optional
	LastName string `json:"lastName,omitempty"`

	// LastTime is when that one began. It holds all that was acknowledged before.
	// +optional
	LastTime *metav1.Time `json:"lastTime,omitempty"`

	// Failure says why the latest backup failed. It is absent once a later one is whole.
	// +optional
	Failure string `json:"failure,omitempty"`

	// Windows are the times that the continuous backup can restore, the oldest first. What lies between them is a gap. The newest 32 are shown.
	// +listType=atomic
	// +optional
	Windows []Window `json:"windows,omitempty"`
}

// Window is a span of time of which every second can be restored.
type Window struct {
	// From is the first second.
	From metav1.Time `json:"from"`

	// To is the last. It is absent while the window goes on to a few seconds ago.
	// +optional
	To *metav1.Time `json:"to,omitempty"`
}

// DataBackupSpec asks for one backup.
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a DataBackup cannot change; create a new one"
type DataBackupSpec struct {
	// Target is the cluster. Its spec.backup says where the backup goes.
	Target Target `json:"target"`
}

// DataBackupStatus says how far a backup has come. All but the conditions is set once it is whole.
type DataBackupStatus struct {
	OperationStatus `json:",inline"`

	// Store is where it is.
	// +optional
	Store Store `json:"store,omitzero"`

	// ClusterID tells the cluster from an earlier one of the same name.
	// +optional
	ClusterID string `json:"clusterID,omitempty"`

	// Version of the engine that wrote it.
	// +optional
	Version string `json:"version,omitempty"`

	// StartTime is when it began. It holds all that was acknowledged before.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`

	// Bytes is its size in the store.
	// +optional
	Bytes int64 `json:"bytes,omitempty"`
}

// DataBackup makes one backup, of the same name. Deleting the object leaves the backup in the store.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=databackups,shortName=dbackup,categories=drover
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 128",message="the name may have at most 128 characters"
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.spec.target.name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Bytes",type=integer,JSONPath=`.status.bytes`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type DataBackup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec names the cluster.
	Spec DataBackupSpec `json:"spec"`

	// Status says how far the backup has come.
	// +kubebuilder:default={}
	// +optional
	Status DataBackupStatus `json:"status,omitzero"`
}

// Whole reports whether the backup is in the store.
func (b *DataBackup) Whole() bool { return meta.IsStatusConditionTrue(b.Status.Conditions, Ready) }

// Finished reports whether the DataBackup has ended, well or not.
func (b *DataBackup) Finished() bool { return b.Status.Ended() }

// DataBackupList is a list of DataBackups.
//
// +kubebuilder:object:root=true
type DataBackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DataBackup `json:"items"`
}

func init() { Register(&DataBackup{}, &DataBackupList{}) }
