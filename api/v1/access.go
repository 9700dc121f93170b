package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Auth says how clients log in.
// +kubebuilder:validation:XValidation:rule="!(has(self.secretName) && has(self.disabled) && self.disabled)",message="give secretName or disabled, not both"
type Auth struct {
	// Key is the entry of the Secret that holds the password. It is "password" when absent.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	// +optional
	Key string `json:"key,omitempty"`

	// SecretName is a Secret in this namespace with the password. One is generated when absent.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +optional
	SecretName string `json:"secretName,omitempty"`

	// Disabled lets clients in without a password.
	// +optional
	Disabled bool `json:"disabled,omitempty"`
}

// RedisAuth says how clients log in as the user "default", and how all passwords change.
type RedisAuth struct {
	Auth `json:",inline"`

	// Superuser lets the user "default" administer the server, as with CONFIG SET or REPLICAOF.
	// It is false when absent, but for a cluster from the first release of Drover.
	// +optional
	Superuser *bool `json:"superuser,omitempty"`

	// Overlap is how long a replaced password goes on working once the new one does. It is 15m when absent.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 15m or 24h"
	// +optional
	Overlap *metav1.Duration `json:"overlap,omitempty"`
}

// ZooKeeperAuth says how clients log in as the user "default".
// +kubebuilder:validation:XValidation:rule="!(has(self.clientAuthority) && has(self.disabled) && self.disabled)",message="give clientAuthority or disabled, not both"
type ZooKeeperAuth struct {
	Auth `json:",inline"`

	// Overlap is how long a replaced password goes on working once the new one does. It is 15m when absent.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 15m or 24h"
	// +optional
	Overlap *metav1.Duration `json:"overlap,omitempty"`

	// ClientAuthority admits clients that show a certificate from it, with no password. It needs tls.
	// +optional
	ClientAuthority *SecretKey `json:"clientAuthority,omitempty"`
}

// SecretKey is where the certificates of authorities are.
type SecretKey struct {
	// SecretName is a Secret in this namespace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	SecretName string `json:"secretName"`

	// Key is the entry that holds the certificates. It is "ca.crt" when absent.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	// +optional
	Key string `json:"key,omitempty"`
}

// RedisUser is one more user that clients can log in as.
type RedisUser struct {
	// Name is the user's. "default" and names that start with "drover" are taken.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.@]*$`
	// +kubebuilder:validation:XValidation:rule="self != 'default' && !self.startsWith('drover')",message="default and names that start with drover are taken"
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

	// Rules are Redis ACL rules, such as "~orders:* +@read". They cannot set a password.
	// +kubebuilder:validation:MaxLength=4096
	Rules string `json:"rules"`
}

// TLS says whether clients use TLS, and with which certificate.
// +kubebuilder:validation:XValidation:rule="has(self.enabled) && self.enabled || !has(self.secretName) && !has(self.lifetime)",message="secretName and lifetime need enabled: true"
// +kubebuilder:validation:XValidation:rule="!(has(self.secretName) && has(self.lifetime))",message="lifetime is for Drover's own certificates; give it or secretName, not both"
// +kubebuilder:validation:XValidation:rule="has(self.enabled) && self.enabled || !has(self.allowPlaintext) || !self.allowPlaintext",message="allowPlaintext needs enabled: true"
type TLS struct {
	// Enabled has clients use TLS. It can change while the cluster runs.
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// AllowPlaintext also takes clients that use no TLS, so that they can move one by one.
	// +optional
	AllowPlaintext bool `json:"allowPlaintext,omitempty"`

	// SecretName is a Secret in this namespace with tls.crt, tls.key and ca.crt.
	// Drover issues and renews its own certificates when absent.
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

// TLSKeys are the entries of a Secret that hold a certificate.
type TLSKeys struct {
	// Certificate is "tls.crt" when absent.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	// +optional
	Certificate string `json:"certificate,omitempty"`

	// PrivateKey is "tls.key" when absent.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	// +optional
	PrivateKey string `json:"privateKey,omitempty"`

	// Authority is "ca.crt" when absent.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	// +optional
	Authority string `json:"authority,omitempty"`
}

// NetworkPolicy describes the cluster's own. It keeps the ports of peers and agents to the cluster and the operator.
// The client ports are open to all if the cluster has a login or is exposed, and else to its namespace.
type NetworkPolicy struct {
	// Enabled is true when absent, but for a cluster from the first release of Drover.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// From keeps the client ports to the cluster's namespace and these callers.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	From []Caller `json:"from,omitempty"`
}

// Caller is some pods, or a range of addresses.
// +kubebuilder:validation:XValidation:rule="has(self.cidr) != has(self.__namespace__) && !(has(self.cidr) && has(self.podLabels))",message="give cidr, or namespace and perhaps podLabels"
type Caller struct {
	// Namespace admits its pods.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// PodLabels admits only those of them that have these labels.
	// +kubebuilder:validation:MaxProperties=16
	// +optional
	PodLabels map[string]string `json:"podLabels,omitempty"`

	// CIDR admits addresses, such as 10.1.0.0/16.
	// +kubebuilder:validation:MaxLength=43
	// +kubebuilder:validation:Format=cidr
	// +optional
	CIDR string `json:"cidr,omitempty"`
}
