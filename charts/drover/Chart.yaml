apiVersion: v2
name: drover
description: The Drover operator and its CRDs
type: application
version: 0.1.0
appVersion: dev
