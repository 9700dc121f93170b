package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Follow names a running cluster that a new one copies, and keeps following until the Operation CutOver.
type Follow struct {
	// Address is HOST:PORT of the source: its Service, any of its servers, or with sentinelMasterName a Sentinel. Only the new cluster's pods call it.
	// +kubebuilder:validation:MaxLength=260
	// +kubebuilder:validation:XValidation:rule=`self.matches('^([-._A-Za-z0-9]+|\\[[0-9A-Fa-f:.]+\\]):[1-9][0-9]{0,4}$')`,message="must be HOST:PORT, with no scheme and no password"
	Address string `json:"address"`

	// SecretName names a Secret in this namespace with the source's password. Without it, none is sent.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +optional
	SecretName string `json:"secretName,omitempty"`

	// Key is that of the password in the Secret. It is "password" when absent.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	// +optional
	Key string `json:"key,omitempty"`

	// User is who logs in to the source. It is "default" when absent. A ZooKeeper uses it with the scheme "digest".
	// +kubebuilder:validation:MaxLength=128
	// +optional
	User string `json:"user,omitempty"`

	// SentinelMasterName is what the Sentinels at address call the primary.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	SentinelMasterName string `json:"sentinelMasterName,omitempty"`

	// TLS is for a source that takes only TLS.
	// +optional
	TLS *FollowTLS `json:"tls,omitempty"`
}

// FollowTLS says how a source's certificates are checked.
type FollowTLS struct {
	// SecretName names a Secret with the source's authority in ca.crt, and a client certificate in tls.crt and tls.key if the source
	// asks for one. Without it, the public authorities are trusted.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +optional
	SecretName string `json:"secretName,omitempty"`

	// ServerName is a name in every server's certificate. It is the host of address when absent.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ServerName string `json:"serverName,omitempty"`
}

// FollowStatus says how a cluster stands to its source.
type FollowStatus struct {
	// Stage is Following, Fencing, Opening or Open.
	Stage string `json:"stage"`

	// LagBytes is how much of the source's stream of writes has yet to be applied. It is absent while that is not known.
	// +optional
	LagBytes *int64 `json:"lagBytes,omitempty"`

	// LagTransactions is the same for a ZooKeeper.
	// +optional
	LagTransactions *int64 `json:"lagTransactions,omitempty"`

	// CutOverToken is set while the source cannot be followed. As the confirm value of CutOver, it goes ahead with what has arrived.
	// +optional
	CutOverToken string `json:"cutOverToken,omitempty"`

	// Reached says how far the copy had got, beside cutOverToken and after the cut-over.
	// +optional
	Reached string `json:"reached,omitempty"`

	// FenceLostAt is when the source was last found without its fence after the cut-over. Writes that it took then are not in this cluster.
	// +optional
	FenceLostAt *metav1.Time `json:"fenceLostAt,omitempty"`
}

// FollowOf is nil for a cluster that has no spec.follow.
func FollowOf(cluster Cluster) *Follow {
	if follower, is := cluster.(interface{ Follow() *Follow }); is {
		return follower.Follow()
	}
	return nil
}
