apiVersion: v2
name: drover
description: The Drover operator and its CRDs
type: application
kubeVersion: ">=1.30.0-0"
version: 0.1.0
appVersion: dev
