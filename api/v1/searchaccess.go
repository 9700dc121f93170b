package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SearchAuth says how clients log in as the user "admin", and how all passwords change.
type SearchAuth struct {
	Auth `json:",inline"`

	// Overlap is how long a replaced password goes on working. These servers take one password for each name, so with an overlap
	// a binding's username changes with its password, and the plain name gets the new password when the overlap ends. It is 0s when absent.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 15m or 24h"
	// +optional
	Overlap *metav1.Duration `json:"overlap,omitempty"`
}

// SearchUser is one more user that clients can log in as.
type SearchUser struct {
	// Name is the user's. "admin", "default" and names that start with "drover" are taken.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.@]*$`
	// +kubebuilder:validation:XValidation:rule="self != 'admin' && self != 'default' && !self.startsWith('drover')",message="admin, default and names that start with drover are taken"
	Name string `json:"name"`

	// SecretName is a Secret in this namespace with the key "password".
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	SecretName string `json:"secretName"`

	// Key is another entry of that Secret to take the password from.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	// +optional
	Key string `json:"key,omitempty"`

	// Roles are those of the spec, or the server's own, such as viewer or readall.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=64
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.]*$`
	// +listType=set
	Roles []string `json:"roles"`
}

// SearchRole is a set of privileges, in the distribution's own words.
type SearchRole struct {
	// Name is the role's. Names that start with "drover" are taken.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.]*$`
	// +kubebuilder:validation:XValidation:rule="!self.startsWith('drover')",message="names that start with drover are taken"
	Name string `json:"name"`

	// Cluster lists privileges on the whole cluster, such as monitor in Elasticsearch or cluster_monitor in OpenSearch.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=256
	// +listType=set
	// +optional
	Cluster []string `json:"cluster,omitempty"`

	// Indices lists privileges on indices.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Indices []IndexPrivileges `json:"indices,omitempty"`
}

// IndexPrivileges are what a role may do to some indices.
type IndexPrivileges struct {
	// Names are those of indices, or patterns such as logs-*.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=256
	// +listType=set
	Names []string `json:"names"`

	// Privileges are such as read or write.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=256
	// +listType=set
	Privileges []string `json:"privileges"`
}

// SearchTLS says which certificate clients see. Among themselves, nodes always use Drover's own.
type SearchTLS struct {
	// SecretName is a Secret in this namespace with tls.crt, tls.key and ca.crt. Clients see Drover's own certificates when absent.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +optional
	SecretName string `json:"secretName,omitempty"`

	// Keys names other entries of that Secret.
	// +optional
	Keys TLSKeys `json:"keys,omitzero"`

	// Lifetime is that of Drover's own certificates, which are renewed halfway. Their authority lasts five times as long.
	// It is 8760h when absent.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1m') && duration(self) <= duration('87600h')",message="must be a duration from 1m to 87600h"
	// +optional
	Lifetime *metav1.Duration `json:"lifetime,omitempty"`
}
