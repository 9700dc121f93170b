// Command apidoc prints the API reference for the CRD files named as its arguments.
package main

import (
	"fmt"
	"log"
	"os"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

const heading = "# API reference\n\nGenerated from the types in `api/v1` by `make generate`.\n"

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: apidoc CRD_FILE...")
	}
	var page strings.Builder
	page.WriteString(heading)
	for _, path := range os.Args[1:] {
		crd, err := readCRD(path)
		if err != nil {
			log.Fatalf("apidoc: %s: %v", path, err)
		}
		for _, version := range crd.Spec.Versions {
			writeKind(&page, crd.Spec, version)
		}
	}
	fmt.Print(page.String())
}

func readCRD(path string) (apiextensionsv1.CustomResourceDefinition, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	text, err := os.ReadFile(path)
	if err != nil {
		return crd, err
	}
	err = yaml.UnmarshalStrict(text, &crd)
	return crd, err
}
