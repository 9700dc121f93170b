package convert

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "drover.dev/drover/api/v1"
)

// maxAnnotations is the API's bound on those of a Service.
const maxAnnotations = 64

// passwordKey is the entry of a Secret that Drover reads unless it is told another.
const passwordKey = "password"

const listUsers = "list the users in spec.users, each with a Secret of its own"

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

// exposeService reads a chart's mapping for one.
func exposeService(service *field) *v1.Expose {
	exposed := expose(service.at("type"), service.at("annotations"))
	if exposed != nil {
		service.at("loadBalancerSourceRanges").drop("the new Services admit every address; narrow that in spec.networkPolicy.from")
	}
	return exposed
}

// secretKey reads the name of an entry of a Secret. It gives "" for the one that Drover reads anyway.
func secretKey(from *field, usual string) string {
	key := from.word()
	if key != "" && validation.IsConfigMapKey(key) != nil {
		from.fail("it must be the key of a Secret")
	}
	if key == usual {
		return ""
	}
	return key
}

// userPassword reads the name and key of a Secret with a password.
func userPassword(name, key *field) v1.Auth {
	return v1.Auth{SecretName: name.reference(), Key: secretKey(key, passwordKey)}
}

// userTLS reads a Secret with a certificate, and the names of its entries.
func userTLS(name, authority, certificate, privateKey *field) v1.TLS {
	keys := v1.TLSKeys{
		Authority:   secretKey(authority, "ca.crt"),
		Certificate: secretKey(certificate, corev1.TLSCertKey),
		PrivateKey:  secretKey(privateKey, corev1.TLSPrivateKeyKey),
	}
	if !name.filled {
		return v1.TLS{}
	}
	name.guess("is kept, but its certificate must cover the names of Drover's Services")
	return v1.TLS{Enabled: true, SecretName: name.reference(), Keys: keys}
}
