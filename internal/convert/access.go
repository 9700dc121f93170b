package convert

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
)

// maxAnnotations is the API's bound on those of a Service.
const maxAnnotations = 64

// expose gives nil for a Service that stays inside.
func expose(serviceType, serviceAnnotations *field) *v1.Expose {
	chosen := corev1.ServiceType(serviceType.choice("ClusterIP", "NodePort", "LoadBalancer"))
	if chosen == "" || chosen == corev1.ServiceTypeClusterIP {
		return nil
	}
	exposed := &v1.Expose{Type: chosen, Annotations: annotations(serviceAnnotations)}
	if len(exposed.Annotations) > maxAnnotations {
		serviceAnnotations.fail(fmt.Sprintf("it may have at most %d entries", maxAnnotations))
	}
	return exposed
}

// secretKey checks a field that names a key of a Secret, which for Drover is fixed.
func secretKey(from *field, wanted string) {
	if key := from.word(); key != "" && key != wanted {
		from.note(false, fmt.Sprintf("Drover reads the key %q; add it to the Secret", wanted))
	}
}

// userTLS reads a Secret with a certificate, and the mapping that names its keys.
func userTLS(name, keys *field) v1.TLS {
	secretKey(keys.at("ca"), "ca.crt")
	secretKey(keys.at("cert"), corev1.TLSCertKey)
	secretKey(keys.at("key"), corev1.TLSPrivateKeyKey)
	if !name.filled {
		return v1.TLS{}
	}
	name.guess("is kept, but its certificate must cover the names of Drover's Services")
	return v1.TLS{Enabled: true, SecretName: name.reference()}
}
