apiVersion: v2
name: drover-cluster
description: One cluster run by Drover, named after the release
type: application
version: 0.1.0
