apiVersion: v2
name: grayline
description: Finds gray failures in GPU clusters, pages once, and holds the fix for approval
type: application
version: 0.1.0
appVersion: 0.1.0
# A collector reads its shard from the pod-index label.
kubeVersion: ">=1.28.0-0"
